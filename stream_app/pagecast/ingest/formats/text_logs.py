"""A template compiled to one regular expression that cuts a whole chunk of lines into columns."""

import re
from functools import cached_property
from itertools import compress, repeat
from operator import attrgetter

import numpy as np

from pagecast.errors import PagecastError
from pagecast.ingest.formats.catalog import Template
from pagecast.ingest.formats.fields import TIME_PARTS, USER_AND_SPACE, field_pattern
from pagecast.ingest.formats.roles import assign_roles, missing_role, plain
from pagecast.ingest.formats.unnamed import SORTERS
from pagecast.ingest.memo import Memo
from pagecast.settings.input import InputSettings
from pagecast_models.core.arrays import Bools

VARIABLE = re.compile(r"\$(?:\{([^}]*)\}|(\w+))")
_TWICE_ENCODED = re.compile("%25(?=[0-9A-Fa-f]{2})")

# Each line is given this ending. Its quote stops a quoted field that was cut short, so such a
# field can be `[^"]*`, which `re` scans several times faster than any larger class.
_ENDING = b'\r"\n'


def prepare(chunk: bytes) -> str:
    """Lines that each end in a newline, made ready for `TextFormat.cut`."""
    text = chunk.replace(b"\n", _ENDING).decode(errors="backslashreplace")
    if "\\" in text:  # Apache's escapes, as nginx writes them
        text = text.replace("\\\\", "\\x5C").replace('\\"', "\\x22")
    return text


class TextFormat:
    def __init__(self, template: Template, settings: InputSettings) -> None:
        self.template = template
        parts = VARIABLE.split(template.text)
        literals = parts[::3]
        variables = [a or b or "" for a, b in zip(parts[1::3], parts[2::3], strict=True)]
        wanted = _columns_by_variable(variables, settings)
        self._sorters = {name: Memo(SORTERS[name][0]) for name in wanted.keys() & SORTERS}

        pattern, self._columns = re.escape(literals[0]), []
        marks = {literals[0]}
        for number, (variable, after) in enumerate(zip(variables, literals[1:], strict=True), 1):
            field = field_pattern(plain(variable), after, number == len(variables))
            marks |= {after, *after}
            if variable == "remote_user" and after.startswith(" [") and variable not in wanted:
                field, after = USER_AND_SPACE, after[1:]
            if column := wanted.pop(variable, None):
                self._columns.append(column)
                field = f"({field})"
            pattern += field + re.escape(after)
        self._marks = sorted(marks, key=len)  # one character is the quickest to look for
        if variables[-1] == "likely_agent" and settings.trusted_proxies:
            self._columns.append("forwarded")  # where nginx's stock `main` format has it
            pattern += r'(?: "([^"]*+)"(?!\n)|)'
        # A quote after an unquoted last field would belong to a longer format that was cut short.
        rest = r"[^\n]++\n" if template.text.endswith('"') else r'(?!\n)[^"]*+"\n'
        self._source = rf"(?![#{{\0\ufeff]){pattern}{rest}|([^\n]*+\n)"

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._source)

    def may_fit(self, text: str) -> bool:
        """A quick test that spares most `cut`s which would find no line."""
        return all(mark in text for mark in self._marks)

    def cut(self, text: str) -> tuple[Bools, dict[str, list[str]], str]:
        """Which of the prepared lines fit, a column of theirs for each role, and the others."""
        pieces, stride = self._pattern.split(text), len(self._columns) + 2
        columns = {name: pieces[at::stride] for at, name in enumerate(self._columns, 1)}
        others = pieces[stride - 1 :: stride]
        fits = np.ones(len(others), bool)
        if rest := "".join(filter(None, others)):
            mask = [other is None for other in others]
            fits = np.array(mask)
            columns = {name: list(compress(column, mask)) for name, column in columns.items()}
        return fits, self._as_roles(columns), rest

    def _as_roles(self, columns: dict[str, list[str]]) -> dict[str, list[str]]:
        # CloudFront encodes a path's own escapes again.
        if self.template.name == "cloudfront" and "%25" in "".join(columns.get("path", ())):
            columns["path"] = [_TWICE_ENCODED.sub("%", path) for path in columns["path"]]
        if "forwarded" in columns:
            columns["forwarded"] = [hops or "" for hops in columns["forwarded"]]
        if "time" not in columns:
            parts = (columns.get(part) or repeat("") for part in TIME_PARTS)
            columns["time"] = list(map(_time_of_parts, *parts)) if columns["time_day"] else []
        for name, sorter in self._sorters.items():
            headers = list(map(sorter.__getitem__, columns.pop(name)))
            columns |= {role: list(map(attrgetter(role), headers)) for role in SORTERS[name][1]}
        return columns


def _columns_by_variable(variables: list[str], settings: InputSettings) -> dict[str, str]:
    """A variable's column is named for its role, or for itself if it needs more work."""
    has_parts = {"time_day", "time_month", "time_hour"} <= set(variables)
    roles = assign_roles([*variables, *["time_parts"] * has_parts], settings)
    if missing := missing_role(roles):
        raise PagecastError(
            f"input.format: it has no {missing} that pagecast knows; "
            f'log one, or name the variable in input.fields.{missing} = "..."'
        )
    unfinished = [*SORTERS, *(TIME_PARTS if roles["time"] == "time_parts" else ())]
    columns = {variable: role for role, variable in roles.items()}
    return columns | {name: name for name in unfinished if name in variables}


def _time_of_parts(*parts: str) -> str:
    year, short_year, month, day, hour, minute, second, half, zone = map(str.strip, parts)
    date = f"{year or '20' + short_year}/{month}/{day}"
    return f"{date} {hour}:{minute or '00'}:{second or '00'} {half} {zone}"
