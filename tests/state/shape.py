"""The stored shape as text, which format_2/ pins. `python -m tests.state.shape` writes it anew."""

import re
from collections import defaultdict
from pathlib import Path
from types import UnionType
from typing import get_args, get_origin

import msgspec
import numpy as np

from pagecast.cluster.installation import Layout
from pagecast.cluster.task import Progress
from pagecast.cluster.writer import Post
from pagecast.engine.stages.router import Router
from pagecast.events import Kind
from pagecast.ingest.files.positions import SAMPLE_BYTES
from pagecast.ingest.parsed import Reason
from pagecast.state.redis import Head
from pagecast.state.reshard import forecaster_of
from pagecast.state.schema import DOCUMENTS, Stored
from pagecast.state.version import FORMAT, document, head
from pagecast.support import codec
from pagecast_models.core import units
from pagecast_models.stats import cold_start, series, tally, trails

PINNED = Path(__file__).with_name(f"format_{FORMAT}")
IN_REDIS = Head, Progress, Post, Layout  # beside each task's snapshot and journal


def structs(kind, found):
    if isinstance(kind, type) and issubclass(kind, Stored):
        found[kind] = None
        for field in msgspec.structs.fields(kind):
            structs(field.type, found)
    for inner in get_args(kind):
        structs(inner, found)
    return found


def dtype_of(kind):
    return get_args(get_args(kind)[1])[0].__name__


def text(kind):
    origin, inner = get_origin(kind), get_args(kind)
    if origin is np.ndarray:
        return f"array[{dtype_of(kind)}]"
    if origin is UnionType:
        return " | ".join(map(text, inner))
    return f"{origin.__name__}[{', '.join(map(text, inner))}]" if inner else kind.__name__


def meanings():
    """What gives stored numbers their meaning, and is not stored beside them."""
    kinds = {name: value for name, value in vars(Kind).items() if name.isupper()}
    return {
        "documents": sorted(schema.__name__ for schema in DOCUMENTS.values()),
        "in Redis": {kind.__name__: list(kind.__annotations__) for kind in IN_REDIS},
        "an array": codec.encode(np.array([[1, 2]], np.int16)).hex(),
        "the id of a page": trails.page_id("/news/"),
        "the id of a visitor": Router(b"key")._hashed(np.array(["a"], object)).tolist(),
        "the forecaster of a site": forecaster_of("example.org", 256),
        "event kinds": kinds,
        "reasons": {reason.name: reason.value for reason in Reason if reason <= Reason.TOO_LONG},
        "a window and a tick": (units.WINDOW_S, units.TICK_S),
        "views in a trail": trails.TRAIL_LENGTH,
        "a slot of presence": tally.SLOT_S,
        "bins of waits": (tally.WAIT_BINS, tally.WAIT_BINS_PER_DOUBLING),
        "ages of a cold start": cold_start.AGES,
        "a gap in a series": series.GAP,
        "a sample of a log": SAMPLE_BYTES,
    }


def filled(sealed):
    """The fields, as `Struct.name`, to which a document of today's format gives any content."""

    def walk(value):
        if isinstance(value, Stored):
            for name in value.__struct_fields__:
                inner = getattr(value, name)
                if inner.any() if isinstance(inner, np.ndarray) else inner:
                    yield f"{type(value).__name__}.{name}"
                    yield from walk(inner)
        elif isinstance(value, dict | list):
            for inner in value.values() if isinstance(value, dict) else value:
                yield from walk(inner)

    return set(walk(document(sealed, DOCUMENTS[kind_of(sealed)])))


def kind_of(sealed):
    """The name of the class that it is read into."""
    return next(name for name, one in DOCUMENTS.items() if sealed.startswith(head(one)))


def shape():
    """The text of each pinned file, by name."""
    files = defaultdict(list)
    for struct in sorted(structs(tuple[*DOCUMENTS.values()], {}), key=lambda one: one.__name__):
        files[re.sub(r".*\.", "", struct.__module__)] += sorted(
            f"{struct.__name__}.{field.encode_name}: {text(field.type)}"
            for field in msgspec.structs.fields(struct)
        )
    files["meanings"] = [f"{name}: {value}" for name, value in meanings().items()]
    return {f"{name}.txt": "\n".join(lines) + "\n" for name, lines in files.items()}


if __name__ == "__main__":
    for name, content in shape().items():
        (PINNED / name).write_text(content)
