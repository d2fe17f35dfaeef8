"""Forecasts of several steps by Chronos-2, from JSON on standard input to JSON on standard output.

The input has `counts`, the `origins` to forecast from, the `context` that each sees before it and
the number of `steps`. An empty step is passed as missing. The output has the median, 5% and 95%
quantiles of each step, and the CPU time.
"""

import json
import sys
import time

import numpy as np
import torch
from chronos import Chronos2Pipeline

torch.set_num_threads(1)
task = json.load(sys.stdin)
counts = np.array(task["counts"], "float32")
counts[counts == 0] = np.nan
pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
contexts = [counts[max(origin - task["context"], 0) : origin] for origin in task["origins"]]
started = time.process_time()
quantiles, _ = pipeline.predict_quantiles(
    contexts, prediction_length=task["steps"], quantile_levels=[0.5, 0.05, 0.95], batch_size=16
)
forecasts = [one[0].clamp(min=0).tolist() for one in quantiles]
print(json.dumps({"forecasts": forecasts, "cpu_s": time.process_time() - started}))
