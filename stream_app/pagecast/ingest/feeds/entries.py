"""The entries of an RSS feed, an Atom feed, a sitemap or a sitemap index."""

import re
import zlib
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NoReturn
from urllib.parse import urljoin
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
# Expat reads none of these. As in browsers, each label stands for the widest encoding of its kind.
_CODECS = {
    "shift.?jis|(x-)?sjis|ms_kanji|windows-31j|cp932": "cp932",
    "gb_?(2312(-80)?|k|18030)": "gb18030",
    "big5.*": "big5hkscs",
    "euc-?kr|ks_c_5601-1987": "cp949",
    "euc-?jp": "euc_jp",
    "iso-2022-jp": "iso2022_jp",
    "windows-874": "cp874",
    "utf8": "utf-8",
}
_DECLARED = re.compile(rb"""<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.-]{1,40})""")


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


def parse_feed(data: bytes, url: str = "", charset: str | None = None) -> Document:
    """`url` is the base of relative links. `charset` is for XML that declares no encoding."""
    handler = _Handler(url)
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
        parser.Parse(_decoded(data.lstrip(), charset), True)
    except (expat.ExpatError, zlib.error, ValueError, LookupError) as error:
        raise FeedError(f"it is not valid XML: {error}") from None
    return handler.document


def _decoded(data: bytes, charset: str | None) -> bytes | str:
    if data.startswith(BOM_UTF8):  # templates often leave a blank line after it
        return data.decode("utf-8-sig", "replace").lstrip()
    label = declared[1].decode() if (declared := _DECLARED.match(data)) else charset or ""
    for labels, encoding in _CODECS.items():
        if re.fullmatch(labels, label.lower()):
            return data.decode(encoding, "replace")
    return data


def check_size(size: int) -> None:
    if size > MAX_FEED_BYTES:
        raise FeedError(f"it is larger than {MAX_FEED_BYTES >> 20} MiB")


def _refuse_entity(*_: object) -> NoReturn:
    raise FeedError("it declares XML entities")


class _Handler:
    def __init__(self, url: str) -> None:
        self.document = Document()
        self._open: list[str] = []  # the tags, without their prefixes
        self._bases = [url]  # the document's address, and the xml:base in each open tag
        self._is_permalink = False
        self._entry_depth = 0
        self._text = ""

    def start(self, name: str, attributes: dict[str, str]) -> None:
        tag, entries = name.rpartition(":")[2], self.document.entries
        self._open.append(tag)
        self._bases.append(self._resolved(attributes.get("xml:base", "")) or self._bases[-1])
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
        elif tag == "guid":
            self._is_permalink = attributes.get("isPermaLink", "true").lower() == "true"
        elif tag == "link" and self._open[0] != "urlset":  # a sitemap's are to translations
            is_page = attributes.get("rel", "alternate") == "alternate"
            self._text = attributes.get("href", "")[:MAX_TEXT_LENGTH] if is_page else ""

    def text(self, text: str) -> None:
        if len(self._text) < MAX_TEXT_LENGTH:
            self._text += text[:MAX_TEXT_LENGTH]

    def end(self, _: str) -> None:
        tag, inside = self._open.pop(), self._open[self._entry_depth :]
        if len(self._open) < self._entry_depth:
            entry, self._entry_depth = self.document.entries[-1], 0
            if not entry.link and self._is_permalink and "/" in entry.id:
                entry.link = self._resolved(entry.id)
            self._is_permalink = False
        elif self._entry_depth and tag in _FIELDS and inside in ([], ["news"]):
            entry, name, text = self.document.entries[-1], _FIELDS[tag], self._text.strip()
            if not getattr(entry, name):
                setattr(entry, name, self._resolved(text) if name == "link" else text)
        self._bases.pop()

    def _resolved(self, link: str) -> str:
        if not link or link.startswith(("http://", "https://")):
            return link[:MAX_TEXT_LENGTH]
        with suppress(ValueError):
            return urljoin(self._bases[-1], link)[:MAX_TEXT_LENGTH]
        return ""
