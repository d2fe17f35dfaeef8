"""Lines of any format to events. Each line is recognised on its own, so formats may be mixed."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np

from pagecast.ingest.classify.filter import Classifier
from pagecast.ingest.formats import catalog, json_logs, native, native_reader, wrappers
from pagecast.ingest.formats.objects import Object, decode_object, decode_strictly
from pagecast.ingest.formats.pasted import allowed_templates
from pagecast.ingest.formats.text_reader import TextReader
from pagecast.ingest.memo import Memo
from pagecast.ingest.parsed import MAX_LINE_BYTES, Parsed, Reason
from pagecast.settings import Settings

log = logging.getLogger(__name__)

T = TypeVar("T")

BOM = b"\xef\xbb\xbf"


class _Context(NamedTuple):
    header: str = ""  # the W3C field list in force
    untyped: str = "request"  # the type of a native event that names none
    depth: int = 0  # how many wrappers have come off


class Reader:
    def __init__(self, settings: Settings) -> None:
        self.classifier = Classifier(settings)
        self._recognised: set[str] = set()
        templates = allowed_templates(settings.input.format)
        in_json = [template for template in templates if template.text.lstrip().startswith("{")]
        in_text = [template for template in templates if template not in in_json]
        self._text = TextReader(in_text, self.classifier, self._recognise)
        pasted = json_logs.pasted_roles(in_json[0].text, settings.input) if in_json else {}
        # A pasted format may describe the prefix too, so it is tried before that comes off.
        self._prefixes_first = set(templates) <= set(catalog.TEXT_FORMATS)
        self._layout = Memo(partial(json_logs.layout, settings=settings.input, pasted=pasted))

    def read_chunk(self, chunk: bytes, header: str = "") -> Parsed:
        """Lines that each end in a newline. `header` is the W3C field list in force."""
        first = chunk[: chunk.find(b"\n")]
        if first[:1] == b"{" or _may_have_long_line(chunk) or wrappers.has_prefix(first):
            return self.read(chunk.split(b"\n")[:-1], header)
        return self._read_mostly_text(chunk, _Context(header))

    def read(self, lines: list[bytes], header: str = "", untyped: str = "request") -> Parsed:
        """`untyped` is the type of a native event that names none."""
        return self._read(lines, _Context(header, untyped))

    def read_apart(self, lines: list[bytes], owners: Sequence[object]) -> Parsed:
        """Like `read`, but the pieces of a split line are only joined if they have one owner."""
        return self._read_apart(lines, owners, _Context())

    def _read(self, lines: list[bytes], context: _Context) -> Parsed:
        """The first line suggests a fast way to read them all. Each way gives the same result."""
        if lines and max(map(len, lines)) <= MAX_LINE_BYTES:
            if events := _decode_all(native.decode, lines):
                self._recognise("native")
                return native_reader.read_events(events, self.classifier)
            if objects := _decode_all(decode_strictly, lines):
                return self._read_objects(objects, context)
            if self._prefixes_first and not context.header and wrappers.has_prefix(lines[0]):
                return self._read_prefixed(lines, context, self._read_each)
            chunk = b"\n".join([*lines, b""])
            if chunk[:1] != b"{" and chunk.count(b"\n") == len(lines):
                return self._read_mostly_text(chunk, context)
        return self._read_each(lines, context)

    def _read_mostly_text(self, chunk: bytes, context: _Context) -> Parsed:
        parsed = self._text.read(chunk, context.header)
        if rows := np.flatnonzero(parsed.unreadable).tolist():
            lines = chunk.split(b"\n")
            parsed.put(rows, self._read_each([lines[row] for row in rows], context))
        return parsed

    def _read_each(self, lines: list[bytes], context: _Context) -> Parsed:
        parsed = Parsed.skipped(len(lines))
        texts: dict[int, bytes] = {}
        objects: dict[int, Object] = {}
        for row, line in enumerate(lines):
            if len(line) > MAX_LINE_BYTES:
                parsed.reason[row] = Reason.TOO_LONG
                continue
            line = line.removeprefix(BOM).strip(b" \r\n\0")
            if not line.strip():
                parsed.reason[row] = Reason.BLANK
            elif line[0] == ord("#"):
                parsed.reason[row] = Reason.HEADER
            elif line.lstrip()[0] != ord("{"):
                texts[row] = line.replace(b"\n", b" ")
            elif (found := decode_object(line)) is not None:
                objects[row] = found
        if texts:
            bare = self._text.read(b"\n".join([*texts.values(), b""]), context.header)
            parsed.put(list(texts), bare)
            if rows := list(compress(texts, bare.unreadable)):
                # Not from `texts`: the spaces at the end of a split line's piece are part of it.
                others = [lines[row].removeprefix(BOM).lstrip(b" \0") for row in rows]
                parsed.put(rows, self._read_prefixed(others, context, None))
        if objects:
            parsed.put(list(objects), self._read_objects(list(objects.values()), context))
        return parsed

    def _read_prefixed(
        self,
        lines: list[bytes],
        context: _Context,
        read_others: Callable[[list[bytes], _Context], Parsed] | None,
    ) -> Parsed:
        parsed, others = Parsed.skipped(len(lines)), np.ones(len(lines), bool)
        for rows, inner in wrappers.strip_prefixes(lines):
            if len(rows) == len(lines):
                return self._read_inside(inner, context)
            parsed.put(rows, self._read_inside(inner, context))
            others[rows] = False
        if read_others and others.any():
            parsed.put(others, read_others(list(compress(lines, others)), context))
        return parsed

    def _read_inside(self, inner: wrappers.Unwrapped, context: _Context) -> Parsed:
        if context.depth == wrappers.MAX_WRAPPERS:
            return Parsed.skipped(len(inner.lines))
        self._recognise(inner.name)
        context = _Context("", context.untyped, context.depth + 1)
        parsed = self._read_apart(inner.lines, inner.sources, context)
        parsed.reason[list(inner.pieces)] = list(inner.pieces.values())
        if any(inner.sources):  # the innermost wrapper is the nearest to the server
            sources = np.fromiter(inner.sources, object, len(inner.sources))
            parsed.source = np.where(parsed.source == "", sources, parsed.source)
        return parsed

    def _read_apart(
        self, lines: list[bytes], owners: Sequence[object], context: _Context
    ) -> Parsed:
        parsed = self._read(lines, context)
        if (parsed.reason == Reason.PARTIAL).any() and len(groups := _grouped(owners)) > 1:
            for rows in groups.values():
                parsed.put(rows, self._read([lines[row] for row in rows], context))
        return parsed

    def _read_objects(self, objects: list[Object], context: _Context) -> Parsed:
        shapes = json_logs.shapes(objects)
        if len(set(shapes)) == 1:
            return self._read_shape(shapes[0], objects, context)
        # Envelopes of one kind stay together: the pieces of a split line can differ in their keys.
        kinds = {
            shape: self._envelope_kind(shape, found, context) or shape
            for shape, found in dict(zip(shapes, objects, strict=True)).items()
        }
        parsed = Parsed.skipped(len(objects))
        for rows in _grouped([kinds[shape] for shape in shapes]).values():
            parsed.put(
                rows, self._read_shape(shapes[rows[0]], [objects[at] for at in rows], context)
            )
        return parsed

    def _envelope_kind(self, shape: str, found: Object, context: _Context) -> object:
        if _may_be_native(found, context) or not isinstance(self._layout[shape], str):
            return None
        return wrappers.envelope_of(found)

    def _read_shape(self, shape: str, objects: list[Object], context: _Context) -> Parsed:
        """Objects that are all read alike: native events, or else requests or envelopes."""
        if not _may_be_native(objects[0], context):
            return self._read_foreign(shape, objects, context)
        events = [
            native_reader.from_object(found, context.untyped, self.classifier) for found in objects
        ]
        parsed, is_native = Parsed.skipped(len(objects)), np.array([bool(e) for e in events])
        if is_native.any():
            self._recognise("native")
            parsed.put(
                is_native, native_reader.read_events(list(filter(None, events)), self.classifier)
            )
        if others := list(compress(objects, ~is_native)):
            parsed.put(~is_native, self._read_foreign(shape, others, context))
        return parsed

    def _read_foreign(self, shape: str, objects: list[Object], context: _Context) -> Parsed:
        if isinstance(layout := self._layout[shape], str):
            return self._read_envelopes(objects, context)
        self._recognise(layout.name)
        parsed = self.classifier.classify(columns := layout.columns(objects))
        if (misfits := layout.misfits(columns)) is not None:
            parsed.drop(misfits, Reason.MALFORMED)
        if layout.subrequest_keys:
            parsed.drop(layout.subrequests(objects), Reason.SUBREQUEST)
        return parsed

    def _read_envelopes(self, objects: list[Object], context: _Context) -> Parsed:
        inner = wrappers.open_envelopes(objects)
        return self._read_inside(inner, context) if inner else Parsed.skipped(len(objects))

    def _recognise(self, name: str) -> None:
        if name not in self._recognised:
            self._recognised.add(name)
            log.info("Input format: %s", name)


def _may_be_native(found: Object, context: _Context) -> bool:
    return context.untyped != "request" or "type" in found or "visitor" in found


def _grouped(keys: Sequence[T]) -> dict[T, list[int]]:
    groups: dict[T, list[int]] = defaultdict(list)
    for row, key in enumerate(keys):
        groups[key].append(row)
    return groups


def _decode_all(decode: Callable[[bytes], T], lines: list[bytes]) -> list[T]:
    """Nothing, unless every line can be decoded."""
    try:
        return list(map(decode, lines))
    except (ValueError, RecursionError):
        return []


def _may_have_long_line(chunk: bytes) -> bool:
    step = MAX_LINE_BYTES // 2
    return any(chunk.find(b"\n", at, at + step) < 0 for at in range(0, len(chunk), step))
