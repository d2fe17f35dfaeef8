"""The names of the baselines, and who won."""

from collections.abc import Mapping

from pagecast.report.blocks import Text

PRODUCT = "pagecast"
BASELINES = {
    "last_window": "last window",
    "moving_average": "moving average",
    "huang": "Huang's chain",
    "most_popular": "most popular",
    "markov": "first-order Markov",
    "naive": "naive",
    "seasonal_naive": "seasonal naive",
    "holt_winters": "Holt-Winters",
    "snarimax": "SNARIMAX",
    "calzarossa": "Calzarossa's pipeline",
}


def label(name: str) -> str:
    """`moving_average:1h` reads "moving average (1h)"."""
    family, _, variant = name.partition(":")
    return BASELINES.get(family, family) + (f" ({variant.replace('_', ' ')})" if variant else "")


def best_baseline(errors: Mapping[str, float]) -> str | None:
    return min((name for name in errors if name != PRODUCT), key=errors.__getitem__, default=None)


def ratio(errors: Mapping[str, float]) -> float | None:
    """The product's error over the best baseline's."""
    best = best_baseline(errors)
    return errors[PRODUCT] / errors[best] if best and errors[best] else None


def verdicts(subject: str, contests: Mapping[str, Mapping[str, float]]) -> list[Text]:
    """Who had the least error in each contest, in plain words."""
    gains, lost = [], []
    for contest, errors in contests.items():
        best = best_baseline(errors)
        if best and errors[PRODUCT] < errors[best]:
            gains.append(1 - errors[PRODUCT] / errors[best])
        elif best and errors[best] < errors[PRODUCT]:
            margin = f"{1 - errors[best] / errors[PRODUCT]:.1%} less error"
            lost.append(
                Text(f"{subject}: {label(best)} beats pagecast {contest}, with {margin}.", True)
            )
    if not gains:
        return lost
    share = (
        "" if len(gains) == len(contests) else f" in {len(gains)} of {len(contests)} comparisons"
    )
    margin = " to ".join(dict.fromkeys(f"{gain:.1%}" for gain in (min(gains), max(gains))))
    return [
        Text(f"{subject}: pagecast beats the best baseline{share}, with {margin} less error."),
        *lost,
    ]
