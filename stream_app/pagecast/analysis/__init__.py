"""The time-series study of a history, after Calzarossa and others."""

from importlib.util import find_spec

from pagecast.errors import PagecastError

EXTRA = ("statsmodels", "sklearn", "snowballstemmer")


def has_extra() -> bool:
    return all(find_spec(name) for name in EXTRA)


def require_extra(what: str) -> None:
    if not has_extra():
        raise PagecastError(f"{what} needs more libraries: pip install 'pagecast[analysis]'")
