"""Why a line could not be read, in words that say what to do about it."""

import re

from pagecast.ingest.formats.json_logs import decode_object
from pagecast.ingest.parsed import MAX_LINE_BYTES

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
}


def cause(line: bytes, log_format: str) -> str:
    for pattern, found in _CAUSES.items():
        if re.match(pattern, line[:QUOTED_LENGTH]):
            return found
    if len(line) > MAX_LINE_BYTES:
        return f"a line is longer than {MAX_LINE_BYTES // 1024} KiB"
    if keys := decode_object(line):
        return (
            f"no time, request and client among the keys {str(list(keys))[:200]}; "
            "name them in [input.fields]"
        )
    start = repr(line[:QUOTED_LENGTH].decode(errors="replace"))
    problem = "is in no known format" if log_format == "auto" else "does not fit input.format"
    return f"{start} {problem}; give your log_format or LogFormat with --format"
