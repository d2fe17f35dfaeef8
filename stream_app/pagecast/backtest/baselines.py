"""Which baselines take part, and who won."""

from collections.abc import Mapping

from pagecast.analysis import has_extra, require_extra
from pagecast.errors import PagecastError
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


def choose(names: str | None) -> frozenset[str]:
    """The baselines in a list such as `naive,markov`. By default, all that are installed."""
    if names is None:
        return frozenset(BASELINES) - (set() if has_extra() else {"calzarossa"})
    chosen = frozenset(names.lower().replace("-", "_").replace(",", " ").split()) - {"none"}
    if unknown := chosen.difference(BASELINES):
        choices = ", ".join(BASELINES)
        raise PagecastError(f"--baselines: {min(unknown)!r} is unknown; choose from {choices}")
    if "calzarossa" in chosen:
        require_extra("the calzarossa baseline")
    return chosen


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
    lost, won = [], 0
    for contest, errors in contests.items():
        if best := best_baseline(errors):
            won += errors[PRODUCT] < errors[best]
            if errors[best] < errors[PRODUCT]:
                margin = f"{1 - errors[best] / errors[PRODUCT]:.1%}"
                text = f"{label(best)} beats pagecast {contest}, with {margin} less error."
                lost.append(Text(f"{subject}: {text}", warning=True))
    share = "" if won == len(contests) else f" in {won} of {len(contests)} comparisons"
    return [Text(f"{subject}: pagecast beats every baseline{share}."), *lost] if won else lost
