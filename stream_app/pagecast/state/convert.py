"""Between the engine's objects and the schema's structs.

A struct's attributes are named as those of the class that it stores, so most conversion is a copy
by name, which shares the arrays. `layouts.py` has the rest.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from pagecast.state import weights
from pagecast.state.layouts import LAYOUTS, Layout
from pagecast.state.schema import Stored, Weights
from pagecast.support import codec

T = TypeVar("T")
Converter = Callable[[Any], Any]


def stored(value: Any, schema: Any) -> Any:
    """`value` as the struct `schema`. Encode it before `value` changes."""
    kind: Any = type(value)
    return _converter(kind, schema, storing=True)(value)


def restored(document: Stored, kind: type[T]) -> T:
    """The inverse of `stored`. A model whose weights other code learned is made anew."""
    types: tuple[Any, Any] = kind, type(document)
    value: T = _converter(*types, storing=False)(document)
    return value


def _same(value: object) -> object:
    return value


@cache
def _converter(kind: Any, schema: Any, storing: bool) -> Converter:
    """A function from a `kind` to a `schema` if `storing`, and the other way if not."""
    if isinstance(schema, type) and issubclass(schema, Stored):
        return _storer(kind, schema) if storing else _restorer(kind, schema)
    if hasattr(kind, "_fields"):  # a named tuple, stored as a plain one
        return _same if storing else kind._make
    if get_origin(schema) not in (list, dict, UnionType):
        return _same
    pairs = zip(get_args(kind), get_args(schema), strict=True)
    inner = [_converter(ours, theirs, storing) for ours, theirs in pairs]
    first, last = inner[0], inner[-1]
    if first is last is _same:
        return _same
    if get_origin(schema) is dict:
        return lambda items: {first(key): last(item) for key, item in items.items()}
    if get_origin(schema) is list:
        return lambda items: list(map(first, items))
    assert get_args(schema)[1:] == (NoneType,), f"{schema} may only be a union with None"
    return lambda item: None if item is None else first(item)


def shared_fields(kind: Any, schema: Any) -> dict[str, tuple[Any, Any]]:
    """The attributes that both have, with the type of each."""
    ours, theirs = get_type_hints(kind), get_type_hints(schema)
    names = [field.name for field in fields(kind)] if is_dataclass(kind) else kind._fields
    if schema not in LAYOUTS and (odd := {*names} ^ {*theirs}):
        raise TypeError(
            f"{kind.__name__} and schema.{schema.__name__} differ in {', '.join(sorted(odd))}; "
            "see 'Changing what is stored' in docs/state.md"
        )
    return {n: (ours[n], theirs[n]) for n in names if n in theirs}


def _storer(kind: Any, schema: Any) -> Converter:
    def converter(ours: Any, theirs: Any) -> Converter:
        if theirs is Weights:
            return lambda model: weights.stamped(model, ours)
        return _converter(ours, theirs, True)

    copied = [(name, converter(*types)) for name, types in shared_fields(kind, schema).items()]
    extra = LAYOUTS.get(schema, Layout).store
    return lambda value: schema(
        **{name: convert(getattr(value, name)) for name, convert in copied}, **extra(value)
    )


def _restorer(kind: Any, schema: Any) -> Converter:
    shared, layout = shared_fields(kind, schema), LAYOUTS.get(schema, Layout)
    models = {name: ours for name, (ours, theirs) in shared.items() if theirs is Weights}
    copied = [(n, _converter(*types, False)) for n, types in shared.items() if n not in models]

    def restore(document: Any) -> Any:
        values = {name: convert(getattr(document, name)) for name, convert in copied}
        for name, model in models.items():
            if weights.usable(found := getattr(document, name), model):
                values[name] = codec.decode(found.model, model)
        layout.restore(document, values)
        value = kind(**values)
        for name in models.keys() - values.keys():
            if rebuild := getattr(getattr(value, name), "rebuild", None):
                rebuild()
        return value

    return restore
