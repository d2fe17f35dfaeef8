"""Why a line could not be read, in words that say what to do about it."""

import re

from pagecast.ingest.formats import json_logs, wrappers
from pagecast.ingest.formats.fields import BARE_AGENT, SHIFTED_STATUS
from pagecast.ingest.formats.objects import decode_object
from pagecast.ingest.parsed import MAX_LINE_BYTES
from pagecast.settings.input import InputSettings

QUOTED_LENGTH = 120  # of a line in a message
INDENTED_JSON = rb"\s*(\[\s*\{|[\[{]\s*$)"
ONE_A_LINE = "JSON must have one object a line; convert it with jq -c '.[]'"

_CAUSES = {
    rb"\xff\xfe|\xfe\xff|[^\0]\0[^\0]\0": "it is in UTF-16; save it as UTF-8",
    rb"PK\x03\x04|\x04\x22\x4d\x18": "only gzip, xz, zstd and bzip2 are read; unpack it first",
    rb"\s*<\D": "it is XML or HTML; a feed's address goes in input.feeds",
    INDENTED_JSON: ONE_A_LINE,
    rb"\d{4}/\d\d/\d\d [\d:]+ \[\w+\]|\[\w{3} \w{3} ": "it is an error log; give the access log",
    rb"(?i)\W*time\W*([,;\t]|$)": "it is a table; give it with --uploads or --traffic",
    rb"app[\[ ]web\.": "these are a Heroku dyno's lines; give the router's, from heroku logs",
    rb"at=\w+ ": "Heroku's router lines need their time before them, as heroku logs prints it",
}


def cause(line: bytes, settings: InputSettings) -> str:
    """It speaks of the line inside any wrappers."""
    if len(line) > MAX_LINE_BYTES:
        return _known_cause(line) or f"a line is longer than {MAX_LINE_BYTES // 1024} KiB"
    for _ in range(wrappers.MAX_WRAPPERS):
        if found := decode_object(line):
            inner = wrappers.open_envelopes([found])
        else:
            inner = next((inner for _, inner in wrappers.strip_prefixes([line])), None)
        if inner is None:
            break
        if inner.pieces:
            return "the container runtime split a line, and its last piece is missing"
        (line,) = inner.lines
    return _known_cause(line) or _json_cause(line, settings) or _text_cause(line, settings)


def _known_cause(line: bytes) -> str:
    start = line[:QUOTED_LENGTH]
    return next((cause for pattern, cause in _CAUSES.items() if re.match(pattern, start)), "")


def _json_cause(line: bytes, settings: InputSettings) -> str:
    if not (found := decode_object(line)):
        return ""
    keys = str(list(found))[: 2 * QUOTED_LENGTH]
    if isinstance(role := json_logs.layout(json_logs.shapes([found])[0], settings, {}), str):
        advice = ", or give your log_format with --format if there is none" * (role == "status")
        return f"no {role} among the keys {keys}; name it in [input.fields]{advice}"
    return f"its time, client or status is not one; name the right key of {keys} in [input.fields]"


def _text_cause(line: bytes, settings: InputSettings) -> str:
    start = repr(line[:QUOTED_LENGTH].decode(errors="replace"))
    if settings.format != "auto":
        problem = "does not fit input.format"
    elif re.match(wrappers.EITHER_HOST.encode(), line):
        problem = (
            "has a name after its time, which could be a machine's ($hostname) or a site's ($host)"
        )
    elif re.search(f'" {SHIFTED_STATUS}'.encode(), line):
        problem = "has a number between the request and the status"
    elif re.search(rf'" \d\d\d [-\d]++(?: "[^"]*+")?[^"]{{0,2000}}?{BARE_AGENT}'.encode(), line):
        problem = "has a user agent without quotes"
    elif re.match(rb'[-\w.]+ [\da-f.:]+ \S+ \S+ \[[^\]]+\] "', line):
        problem = "has a field before the client; if that is the site's host, say --format vhost"
    elif re.search(rb'\[\d\d/\w{3}/\d{4}:[^"]{0,200}"[A-Z]+ ', line):
        problem = "has fields more or fewer than `combined`, or in another order"
    else:
        problem = "is in no known format"
    return f"{start} {problem}; give your log_format or LogFormat with --format"
