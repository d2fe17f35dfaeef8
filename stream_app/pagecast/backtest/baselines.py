"""The names of the baselines, and which did best."""

from collections.abc import Mapping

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
