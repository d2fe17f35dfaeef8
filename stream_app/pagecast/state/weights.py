"""A model's weights mean something only to the code that learned them.

So they are stored under a fingerprint of that code, and dropped when it no longer matches. The
model then rebuilds itself from what was observed.
"""

import inspect
import re
import sys
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cache
from types import ModuleType
from typing import Any, get_args, get_type_hints

import numpy as np
from xxhash import xxh3_64_hexdigest

from pagecast.state.schema import Weights
from pagecast.support import codec

# Every model reads these, and a change to them seldom changes what weights mean. They count only
# through the constants that a model imports, and the classes that it stores.
SHARED = "pagecast_models.core.", "pagecast_models.stats."
_REMARK = re.compile(r'^ *""".*?"""|(?:^| )# [^\n]*', re.DOTALL | re.MULTILINE)
_SPACING = re.compile(r"(?<=\S) +")


def stamped(model: Any, kind: Any) -> Weights:
    """Encode the result before the model changes: it is not copied."""
    return Weights(fingerprint(kind), model)


def usable(weights: Weights, kind: Any) -> bool:
    return weights.fingerprint == fingerprint(kind)


@cache
def fingerprint(kind: Any) -> str:
    """A digest of the code and constants of a type's classes, and of the models that they import.

    Comments, docstrings and spacing do not count.
    """
    modules = {sys.modules[one.__module__] for one in _classes(kind, set())}
    while found := {other for one in modules for other in _imported(one)} - modules:
        modules |= found
    ordered = sorted(modules, key=lambda module: module.__name__)
    return xxh3_64_hexdigest(codec.encode([(_code(one), _constants(one)) for one in ordered]))


def _classes(kind: Any, found: set[type]) -> set[type]:
    """The dataclasses that a value of this type can hold."""
    inner: tuple[Any, ...] = get_args(kind)
    if isinstance(kind, type) and is_dataclass(kind) and kind not in found:
        found.add(kind)
        inner = tuple(get_type_hints(kind).values())
    for one in inner:
        _classes(one, found)
    return found


def _imported(module: ModuleType) -> Iterator[ModuleType]:
    """The modules of models from which it takes a class, a function or all."""
    for value in vars(module).values():
        name = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
        is_model = str(name).startswith("pagecast_models.") and not name.startswith(SHARED)
        # A package's attributes depend on what else has been imported.
        if is_model and not hasattr(sys.modules[name], "__path__"):
            yield sys.modules[name]


@cache
def _code(module: ModuleType) -> str:
    """Parsing it instead would add a third of a second to every start."""
    code = _SPACING.sub("", _REMARK.sub("", inspect.getsource(module)))
    return "\n".join(filter(str.strip, code.splitlines()))


def _constants(module: ModuleType) -> dict[str, object]:
    return {name: _plain(value) for name, value in vars(module).items() if name.isupper()}


def _plain(value: object) -> object:
    """The same on every machine: the last bits of a computed float depend on the processor."""
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    if isinstance(value, np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, dict):
        return _plain(list(value.items()))
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, int | np.integer | str) else None
