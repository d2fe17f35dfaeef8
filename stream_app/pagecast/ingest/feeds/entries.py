"""The entries of an RSS feed, an Atom feed, a sitemap or a sitemap index."""

import zlib
from dataclasses import dataclass, field
from typing import NoReturn
from xml.parsers import expat

from pagecast.ingest.files.chunks import GZIP_MAGIC

MAX_FEED_BYTES = 50 * 1024 * 1024  # these two are the limits of the sitemap protocol
MAX_ENTRIES = 50_000
MAX_DEPTH = 100
MAX_TEXT_LENGTH = 4096

_ENTRY_TAGS = {"rss": "item", "RDF": "item", "feed": "entry", "urlset": "url"}
_ENTRY_TAGS["sitemapindex"] = "sitemap"
_FIELDS = {"link": "link", "loc": "link", "guid": "id", "id": "id", "title": "title"}
_FIELDS |= dict.fromkeys(["pubDate", "published", "date", "publication_date"], "published")
_FIELDS |= dict.fromkeys(["updated", "modified", "lastmod"], "updated")


class FeedError(Exception):
    """Says what is wrong with a feed, without naming its address."""


@dataclass
class Entry:
    link: str = ""
    id: str = ""
    title: str = ""
    published: str = ""
    updated: str = ""


@dataclass
class Document:
    entries: list[Entry] = field(default_factory=list)
    is_index: bool = False  # its entries are sitemaps


def parse_feed(data: bytes) -> Document:
    handler = _Handler()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.UseForeignDTD(True)  # so that HTML's entities, such as &nbsp;, are passed over
    parser.EntityDeclHandler = _refuse_entity
    parser.StartElementHandler, parser.EndElementHandler = handler.start, handler.end
    parser.CharacterDataHandler = handler.text
    try:
        if data.startswith(GZIP_MAGIC):
            data = zlib.decompressobj(wbits=31).decompress(data, MAX_FEED_BYTES + 1)
        check_size(len(data))
        parser.Parse(data.lstrip(), True)
    except (expat.ExpatError, zlib.error, ValueError, LookupError) as error:
        raise FeedError(f"it is not valid XML: {error}") from None
    return handler.document


def check_size(size: int) -> None:
    if size > MAX_FEED_BYTES:
        raise FeedError(f"it is larger than {MAX_FEED_BYTES >> 20} MiB")


def _refuse_entity(*_: object) -> NoReturn:
    raise FeedError("it declares XML entities")


class _Handler:
    def __init__(self) -> None:
        self.document = Document()
        self._open: list[str] = []  # the tags, without their prefixes
        self._entry_depth = 0
        self._text = ""

    def start(self, name: str, attributes: dict[str, str]) -> None:
        tag, entries = name.rpartition(":")[2], self.document.entries
        self._open.append(tag)
        self._text, depth = "", len(self._open)
        if depth > MAX_DEPTH:
            raise FeedError(f"it is nested more than {MAX_DEPTH} deep")
        if depth == 1:
            if tag not in _ENTRY_TAGS:
                raise FeedError("it is no RSS feed, Atom feed or sitemap")
            self.document.is_index = tag == "sitemapindex"
        elif not self._entry_depth and depth <= 3 and tag == _ENTRY_TAGS[self._open[0]]:
            if len(entries) == MAX_ENTRIES:
                raise FeedError(f"it has more than {MAX_ENTRIES:,} entries")
            entries.append(Entry())
            self._entry_depth = depth
        elif name == "link" and attributes.get("rel", "alternate") == "alternate":
            self._text = attributes.get("href", "")[:MAX_TEXT_LENGTH]

    def text(self, text: str) -> None:
        if len(self._text) < MAX_TEXT_LENGTH:
            self._text += text[:MAX_TEXT_LENGTH]

    def end(self, _: str) -> None:
        tag, inside = self._open.pop(), self._open[self._entry_depth :]
        if len(self._open) < self._entry_depth:
            self._entry_depth = 0
        elif self._entry_depth and tag in _FIELDS and inside in ([], ["news"]):
            entry = self.document.entries[-1]
            if not getattr(entry, _FIELDS[tag]):
                setattr(entry, _FIELDS[tag], self._text.strip())
