"""Bare lines of text, each read in the format that fits it."""

import logging
from collections.abc import Callable, Iterable

import numpy as np

from pagecast.errors import PagecastError
from pagecast.ingest.classify.filter import Classifier
from pagecast.ingest.formats import catalog
from pagecast.ingest.formats.text_logs import TextFormat, prepare
from pagecast.ingest.memo import Memo
from pagecast.ingest.parsed import Parsed

log = logging.getLogger(__name__)

MAX_W3C_HEADER = 4096


class TextReader:
    """`recognise` is told the name of each format that fits a line."""

    def __init__(
        self,
        templates: Iterable[catalog.Template],
        classifier: Classifier,
        recognise: Callable[[str], None],
    ) -> None:
        self._classifier, self._recognise = classifier, recognise
        self._formats = [TextFormat(template, classifier.settings) for template in templates]
        self._declared = Memo(self._w3c_formats)

    def read(self, chunk: bytes, header: str) -> Parsed:
        """Lines that each end in a newline. `header` is the W3C field list in force."""
        text = prepare(chunk)
        parsed, rows = None, None
        candidates = self._declared[header] if header else self._formats
        for candidate in list(candidates):
            if not candidate.may_fit(text):
                continue
            fits, columns, text = candidate.cut(text)
            if fits.any():
                self._recognise(candidate.template.name)
                found = self._classifier.classify(columns, candidate.template.url_names_site)
                if parsed is None or rows is None:
                    # The next chunk is likely in the same format.
                    _move_to_front(candidates, candidate.template.name)
                    if fits.all():
                        return found
                    parsed, rows = Parsed.skipped(len(fits)), np.arange(len(fits))
                parsed.put(rows[fits], found)
                if not len(rows := rows[~fits]):
                    break
        return Parsed.skipped(chunk.count(b"\n")) if parsed is None else parsed

    def _w3c_formats(self, header: str) -> list[TextFormat]:
        try:
            templates = catalog.w3c(header[:MAX_W3C_HEADER])
            return [TextFormat(template, self._classifier.settings) for template in templates]
        except PagecastError:
            log.warning("A #Fields line lacks the time, the path or the client's address.")
            return self._formats


def _move_to_front(formats: list[TextFormat], name: str) -> None:
    formats.sort(key=lambda other: other.template.name != name)
