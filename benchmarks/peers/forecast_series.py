"""Next-hour forecasts by Chronos-2 or StatsForecast's MSTL: MODEL < JSON > JSON.

The input has `counts`, the `hours` to forecast and a spike `threshold`. Each forecast sees the 12
weeks before its hour. The output has a list of rows (mean, low, high, spike probability) for
each way that the model has of giving a mean, and the CPU time.
"""

import json
import sys
import time

import numpy as np

CONTEXT = 12 * 168


def chronos():
    from chronos import Chronos2Pipeline

    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    levels = np.array(pipeline.quantiles)

    def forecast(contexts, threshold):
        inputs = [context.astype("float32") for context in contexts]
        found = pipeline.predict(inputs, prediction_length=1, batch_size=16)
        grid, ways = np.linspace(0.005, 0.995, 199), {"mean": [], "median": []}
        for quantiles in (np.sort(np.maximum(one.numpy().ravel(), 0)) for one in found):
            low, median, high = np.interp([0.05, 0.5, 0.95], levels, quantiles)
            spike = 1 - np.interp(threshold + 0.5, quantiles, levels, left=0, right=1)
            ways["mean"].append((np.interp(grid, levels, quantiles).mean(), low, high, spike))
            ways["median"].append((median, low, high, spike))
        return ways

    return forecast


def mstl():
    from scipy.stats import norm
    from statsforecast.models import MSTL

    def forecast(contexts, threshold):
        rows = []
        for context in contexts:
            found = MSTL(season_length=[24, 168]).forecast(context, 1, level=[90])
            mean, low, high = (float(found[key][0]) for key in ("mean", "lo-90", "hi-90"))
            spike = norm.sf(threshold + 0.5, mean, (high - low) / 3.29)
            rows.append((max(mean, 0), low, high, spike))
        return {"mean": rows}

    return forecast


task = json.load(sys.stdin)
model, counts = {"chronos": chronos, "mstl": mstl}[sys.argv[1]](), np.array(task["counts"], float)
started = time.process_time()
ways = model([counts[hour - CONTEXT : hour] for hour in task["hours"]], task["threshold"])
print(json.dumps({"ways": list(ways.values()), "cpu_s": time.process_time() - started}))
