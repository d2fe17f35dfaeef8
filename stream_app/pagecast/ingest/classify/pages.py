"""From a request's target to a page, and from a host to a site."""

import re
from collections.abc import Container, Iterable
from fnmatch import translate
from urllib.parse import quote, unquote_plus

from pagecast.ingest.memo import Memo
from pagecast.ingest.parsed import Reason
from pagecast.settings.input import InputSettings

MAX_PAGE_LENGTH = 2048

_IMAGES = "apng avif bmp cur gif heic ico jfif jpe jpeg jpg jxl png svg svgz tif tiff webp xbm xpm"
_CODE = "cjs css eot js less map mjs otf scss ttc ttf wasm webmanifest woff woff2"
_SOUND = "aac aif aiff au flac m4a mid midi mp3 oga ogg opus ra ram wav weba wma"
_VIDEO = "3gp avi flv m3u8 m4s m4v mkv mov mp4 mpd mpeg mpg ogv qt swf ts vtt webm wmv"
_EXTENSIONS = dict.fromkeys(f"{_IMAGES} {_CODE} {_SOUND} {_VIDEO}".split(), Reason.ASSET)
_EXTENSIONS |= dict.fromkeys(["json", "rss", "atom"], Reason.API)
_EXTENSIONS |= dict.fromkeys(["html", "htm", "pdf"], Reason.NONE)
# An image server's paths end in a size or a rendition's name; a gallery's in an id or a slug.
_PATHS = re.compile(
    r"(?P<ASSET>/_next/(image|static/)|/cdn-cgi/image/|/(images?|img|thumbs?)/(.*/)?\d+x\d+$"
    r"|/(image|img)/\d+(\?.*\.(jpe?g|png|gif|webp)\b|/[a-zA-Z]+(\?|$)))"
    r"|(?P<API>/(api|ajax|graphql|wp-json|socket\.io|cdn-cgi|\.well-known)(/|$)"
    r"|/wp-admin/admin-ajax\.php|/wp-cron\.php|/(robots|ads)\.txt$|/feeds/(posts|comments)/"
    r"|(/[^/]*+)*?(?<!/tag)(?<!/category)(?<!/wiki)/(feed(/(rss2?|atom|rdf))?|rss2?|atom)/?$"
    r"|(/[^/]*+)*?/(?=[^/]*\.(xml(\.gz)?|xsl)$)(index\.|[^/]*?(sitemap|\b(feed|rss2?|atom)\b)))"
    r"|(?P<HEALTH_CHECK>(/[^/]*+)?/(healthz|readyz|livez|_health|health[-_]?check|ping)/?$"
    r"|/(metrics|server-status|nginx_status|stub_status)$|/actuator/|/-/(healthy|ready)$)"
)
# Queries that ask a page's address for something else: WordPress's and Joomla's feeds and APIs.
_API_QUERY = re.compile(
    r"(^|&)(feed=(comments-)?(rss|atom|rdf)|format=(feed|rss)|rest_route=|wc-ajax=)"
)
# With these, Next.js and Remix fetch a page's data, mostly as soon as a link to it is in sight.
FRAMEWORK_PREFETCH = re.compile(r"[?&](_rsc|_data)(=|&|$)")
_ESCAPE = re.compile("%([0-9A-Fa-f]{2})")
_STRAY_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")
_ORIGIN = re.compile(r"[a-zA-Z][\w+.-]{0,20}://([^/?#]*)")
_HOST = re.compile(r"(\[[0-9a-f:.]{2,45}\]|[a-z0-9][a-z0-9._-]{0,252}?)\.?(:\d*)?")
_LOGGED_BYTE = re.compile(r"\\x([0-9A-Fa-f]{2})")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_UNSENDABLE = re.compile(r"[^!#-\[\]-~]+")  # and the two that logs escape: " and \\
_SESSION_ID = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"(\{[^{}/]*\})")


def split_url(url: str) -> tuple[str, str]:
    """The host, if there is one, and the rest."""
    if url[:1] == "/" or not (origin := _ORIGIN.match(url)):
        return "", url
    rest = url[origin.end() :]
    return origin[1], rest if rest[:1] == "/" else "/" + rest


def as_sent(target: str) -> str:
    """Percent-encode what a browser would have, be it raw or in a log's `\\xNN` escapes."""
    if "\\" in target:
        target = _LOGGED_BYTE.sub(lambda byte: "%" + byte[1].upper(), target)
    return _UNSENDABLE.sub(_encoded, target)


def _encoded(found: re.Match[str]) -> str:
    return quote(found[0])


def one_spelling(path: str) -> str:
    """RFC 3986, 6.2.2: escapes are in upper case, and unreserved characters have none."""
    if _STRAY_PERCENT.search(path):
        return path
    return _ESCAPE.sub(lambda escape: quote(bytes.fromhex(escape[1]), safe=""), path)


def _globs(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(translate(p.replace("[", "[[]")) for p in patterns) or "(?!)")


def _template(template: str) -> str:
    """`{name}` is a path segment, or the part of one up to the next character of the template."""
    literal, *parts = _PLACEHOLDER.split(template)
    pattern = re.escape(literal)
    for name, literal in zip(parts[::2], parts[1::2], strict=True):
        stop = re.escape(literal[:1])
        pattern += (".+" if name.endswith("...}") else f"[^/{stop}]++") + re.escape(literal)
    return f"({pattern})"


class PageClassifier:
    """Each memo takes text as it was logged."""

    def __init__(self, settings: InputSettings) -> None:
        self._settings = settings
        self._pages, self._not_pages = _globs(settings.pages), _globs(settings.not_pages)
        self._templates = re.compile(
            "|".join(_template(one_spelling(t)) for t in settings.templates) or "(?!)"
        )
        self._sites = [(_globs([host.lower()]), site) for host, site in settings.sites.items()]
        self._path_reason = Memo(self._judge_path)
        self.page = Memo(self._page)
        self.site = Memo(self._site)
        self.site_of_host = Memo(self._site_of_host)

    def site_of_link(self, link: str) -> str:
        """Empty if it has no host."""
        host = split_url(link)[0]
        return host and self.site_of_host[host]

    def named(self, url: str, known: Container[str]) -> str:
        """The page that someone means by `url`. They may type /café for a log's /caf%C3%A9."""
        typed, sent = self.page[url] or url, self.page[as_sent(url)]
        return sent if sent in known and typed not in known else typed

    def reason(self, target: str) -> int:
        """Why a GET of `target` is no view, if it is none."""
        if target[:1] != "/":
            target = split_url(target)[1]
        path, _, query = target.partition("?")
        # An image server's query names the file.
        reason = self._path_reason[target if path.startswith(("/image/", "/img/")) else path]
        return reason or (Reason.API if query and _API_QUERY.search(query) else Reason.NONE)

    def _judge_path(self, target: str) -> int:
        path = target.partition("?")[0].partition("#")[0]
        if path[:1] != "/" or len(path) > MAX_PAGE_LENGTH:
            return Reason.BAD_URL
        if self._pages.match(path):
            return Reason.NONE
        if self._not_pages.match(path):
            return Reason.NOT_A_PAGE
        reason = _EXTENSIONS.get(path.partition(";")[0].rpartition(".")[2].lower())
        if reason is not None:
            return reason
        found = _PATHS.match(target)
        return Reason[found.lastgroup] if found and found.lastgroup else Reason.NONE

    def _page(self, target: str) -> str:
        """Empty if it is too long. Idempotent, because shipped events are read a second time."""
        path, _, query = split_url(target)[1].partition("#")[0].partition("?")
        if "%" in path:
            path = one_spelling(path)
        if ";" in path:
            path = _SESSION_ID.sub("", path)
        if len(path) > MAX_PAGE_LENGTH:
            return ""
        if (template := self._templates.fullmatch(path)) and template.lastindex:
            path = self._settings.templates[template.lastindex - 1]
        if query and (keep := self._settings.keep_parameters):
            pairs = {unquote_plus(pair.partition("=")[0]): pair for pair in query.split("&")}
            if kept := [pairs[name] for name in sorted(pairs.keys() & keep)]:
                path += "?" + one_spelling("&".join(kept))
        page = path if path.isprintable() else _CONTROL.sub(_encoded, path)
        return page if len(page) <= MAX_PAGE_LENGTH else ""

    def _site(self, name: str) -> str:
        settings = self._settings
        if not name or name == settings.site or name in settings.sites.values():
            return name or settings.site
        return next((site for hosts, site in self._sites if hosts.match(name.lower())), name)

    def _site_of_host(self, host: str) -> str:
        name = _HOST.fullmatch(host.lower())
        return self._site(name[1] if name else "")
