"""Lines of any format to events. Each line is read on its own merits, so formats may be mixed."""

import logging
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import TypeVar

import numpy as np

from pagecast.errors import PagecastError
from pagecast.ingest.classify.filter import Classifier
from pagecast.ingest.formats import json_logs, native
from pagecast.ingest.formats import templates as formats
from pagecast.ingest.formats.json_logs import Keys, Object
from pagecast.ingest.formats.text_logs import TextFormat, prepare
from pagecast.ingest.memo import Memo
from pagecast.ingest.parsed import MAX_LINE_BYTES, Parsed, Reason
from pagecast.settings import Settings

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_ENVELOPES = 3  # one inside another, as Docker's in Filebeat's
MAX_W3C_HEADER = 4096
BOM = b"\xef\xbb\xbf"


class Reader:
    def __init__(self, settings: Settings) -> None:
        self.classifier = Classifier(settings)
        self._recognised: set[str] = set()
        self._formats: list[TextFormat] = []
        pasted: dict[str, Keys] = {}
        for name, template in formats.templates(settings.input.format):
            if template.lstrip().startswith("{"):
                pasted = json_logs.pasted_roles(template, settings.input)
            else:
                self._formats.append(TextFormat(name, template, settings.input))
        self._layout = Memo(partial(json_logs.layout, settings=settings.input, pasted=pasted))
        self._declared = Memo(self._w3c_formats)

    def read_chunk(self, chunk: bytes, header: str = "") -> Parsed:
        """Lines that each end in a newline. `header` is the W3C field list in force."""
        if chunk[:1].isalnum() and not _may_have_long_line(chunk):
            return self._read_mostly_text(chunk, header, "request", 0)
        return self.read(chunk.split(b"\n")[:-1], header)

    def read(
        self, lines: list[bytes], header: str = "", untyped: str = "request", depth: int = 0
    ) -> Parsed:
        """`untyped` is the type of a native event that names none."""
        if lines and max(map(len, lines)) <= MAX_LINE_BYTES:
            if events := _decode_all(native.decode, lines):
                self._recognise("native")
                return native.read_events(events, self.classifier)
            if objects := _decode_all(json_logs.decode_strictly, lines):
                return self._read_objects(objects, untyped, depth)
            chunk = b"\n".join([*lines, b""])
            if chunk[:1].isalnum() and chunk.count(b"\n") == len(lines):
                return self._read_mostly_text(chunk, header, untyped, depth)
        return self._read_each(lines, header, untyped, depth)

    def _read_mostly_text(self, chunk: bytes, header: str, untyped: str, depth: int) -> Parsed:
        parsed = self._read_text(chunk, header)
        if rows := np.flatnonzero(parsed.unreadable).tolist():
            lines = chunk.split(b"\n")
            parsed.put(rows, self._read_each([lines[row] for row in rows], header, untyped, depth))
        return parsed

    def _read_each(self, lines: list[bytes], header: str, untyped: str, depth: int) -> Parsed:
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
            elif (found := json_logs.decode_object(line)) is not None:
                objects[row] = found
        if texts:
            parsed.put(list(texts), self._read_text(b"\n".join([*texts.values(), b""]), header))
        if objects:
            parsed.put(list(objects), self._read_objects(list(objects.values()), untyped, depth))
        return parsed

    def _read_text(self, chunk: bytes, header: str) -> Parsed:
        text = prepare(chunk.decode(errors="backslashreplace"))
        parsed, rows = None, None
        for candidate in self._declared[header] if header else self._formats:
            if not candidate.may_fit(text):
                continue
            fits, columns, text = candidate.cut(text)
            if parsed is None or rows is None:
                if fits.all() and len(fits):
                    self._recognise(candidate.name)
                    return self.classifier.classify(columns)
                parsed, rows = Parsed.skipped(len(fits)), np.arange(len(fits))
            if fits.any():
                self._recognise(candidate.name)
                parsed.put(rows[fits], self.classifier.classify(columns))
            if not len(rows := rows[~fits]):
                break
        return Parsed.skipped(chunk.count(b"\n")) if parsed is None else parsed

    def _read_objects(self, objects: list[Object], untyped: str, depth: int) -> Parsed:
        shapes = json_logs.shapes(objects)
        if len(set(shapes)) == 1:
            return self._read_shape(shapes[0], objects, untyped, depth)
        groups: dict[str, list[int]] = defaultdict(list)
        for row, shape in enumerate(shapes):
            groups[shape].append(row)
        parsed = Parsed.skipped(len(objects))
        for shape, rows in groups.items():
            parsed.put(rows, self._read_shape(shape, [objects[at] for at in rows], untyped, depth))
        return parsed

    def _read_shape(self, shape: str, objects: list[Object], untyped: str, depth: int) -> Parsed:
        """Objects that all have the same keys: native events, or else requests or envelopes."""
        if untyped == "request" and not objects[0].keys() & {"type", "visitor"}:
            return self._read_foreign(shape, objects, untyped, depth)
        events = [native.from_object(found, untyped, self.classifier) for found in objects]
        parsed, is_native = Parsed.skipped(len(objects)), np.array([bool(e) for e in events])
        if is_native.any():
            self._recognise("native")
            parsed.put(is_native, native.read_events(list(filter(None, events)), self.classifier))
        if others := list(compress(objects, ~is_native)):
            parsed.put(~is_native, self._read_foreign(shape, others, untyped, depth))
        return parsed

    def _read_foreign(self, shape: str, objects: list[Object], untyped: str, depth: int) -> Parsed:
        if layout := self._layout[shape]:
            self._recognise(layout.name)
            return self.classifier.classify(layout.columns(objects))
        if depth == MAX_ENVELOPES or not (shipper := json_logs.shipper(objects[0])):
            return Parsed.skipped(len(objects))
        self._recognise(shipper)
        return self.read(json_logs.unwrap(objects), "", untyped, depth + 1)

    def _w3c_formats(self, header: str) -> list[TextFormat]:
        try:
            templates = formats.w3c(header[:MAX_W3C_HEADER])
            return [TextFormat(*entry, self.classifier.settings) for entry in templates]
        except PagecastError:
            log.warning("A #Fields line lacks the time, the path or the client's address.")
            return self._formats

    def _recognise(self, name: str) -> None:
        if name not in self._recognised:
            self._recognised.add(name)
            log.info("Input format: %s", name)


def _decode_all(decode: Callable[[bytes], T], lines: list[bytes]) -> list[T]:
    """Nothing, unless every line is in order."""
    try:
        return list(map(decode, lines))
    except (ValueError, RecursionError):
        return []


def _may_have_long_line(chunk: bytes) -> bool:
    step = MAX_LINE_BYTES // 2
    return any(chunk.find(b"\n", at, at + step) < 0 for at in range(0, len(chunk), step))
