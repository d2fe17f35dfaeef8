"""A template compiled to one regular expression that cuts a whole chunk of lines into columns."""

import re
from itertools import compress

import numpy as np

from pagecast.errors import PagecastError
from pagecast.ingest.formats.roles import assign_roles, missing_role, plain
from pagecast.settings.input import InputSettings
from pagecast_models.core.arrays import Bools

VARIABLE = re.compile(r"\$(?:\{([^}]*)\}|(\w+))")
_TWICE_ENCODED = re.compile("%25(?=[0-9A-Fa-f]{2})")

# Each line is given this ending. Its quote stops a quoted field that was cut short, so such a
# field can be `[^"]*`, which `re` scans several times faster than any larger class.
_ENDING = '\r"\n'
_WORD = r"[^ \t\r]++"
_ADDRESSES = rf"{_WORD}(?:(?<=,)(?>(?: [^ ,\r]*+,)*) {_WORD}|)"  # as in `a, b`
_UPSTREAMS = rf"{_WORD}(?>(?:(?<=,) {_WORD}| : {_WORD})*)"  # as in `a, b : c`
_SHAPES = {
    "status": "[-0-9]{1,3}+",
    "sc_status": "[-0-9]{1,3}+",
    "bytes": "[-0-9]++",
    "date": r"\d{4}-\d\d-\d\d",
    "remote_ident": r"[^ .:\r]++",  # no address, or a virtual host would pass for the client
}
_SHAPES_BEFORE_SPACE = {
    "time_local": f"{_WORD} {_WORD}",
    "request": rf"{_WORD} {_WORD}(?: HTTP/[\d.]++)?",
    "remote_addr": _ADDRESSES,
    "http_x_forwarded_for": _ADDRESSES,
    "proxy_add_x_forwarded_for": _ADDRESSES,
}


def prepare(text: str) -> str:
    """Lines that each end in a newline, made ready for `TextFormat.cut`."""
    if "\\" in text:  # Apache's escapes, as nginx writes them
        text = text.replace("\\\\", "\\x5C").replace('\\"', "\\x22")
    return text.replace("\n", _ENDING)


def _field(name: str, after: str, last: bool) -> str:
    """The pattern of a variable that is followed by the text `after`. It never backtracks."""
    if name in _SHAPES:
        return _SHAPES[name]
    if after.startswith('"'):
        return '[^"]*+'
    if name.endswith(" "):  # a time with that many spaces
        return f"(?:{_WORD} ){{{name.count(' ')}}}{_field('', after, last)}"
    if not after and not last:  # as in $host$request_uri and $uri$is_args$args
        return r"\??+" if name == "is_args" else rf"[^{'/' * ('uri' not in name)}? \r\"]*+"
    if after[:1] in ("", " "):
        if name in _SHAPES_BEFORE_SPACE or name.startswith("upstream_"):
            return _SHAPES_BEFORE_SPACE.get(name, _UPSTREAMS)
        if not after:
            return r"[^\t\r]*+" if name == "http_user_agent" else r"[^ \t\r]*+"
    first = re.escape(after[0])
    run = rf"[^{first}\r]*+"
    if len(after) == 1 or after[0] != " ":
        return run
    return f"{run}(?>(?:(?!{re.escape(after)}){first}{run})*)"


class TextFormat:
    def __init__(self, name: str, template: str, settings: InputSettings) -> None:
        self.name = name
        parts = VARIABLE.split(template)
        literals = parts[::3]
        variables = [a or b or "" for a, b in zip(parts[1::3], parts[2::3], strict=True)]
        roles = assign_roles(map(str.rstrip, variables), settings)
        if missing := missing_role(roles):
            raise PagecastError(
                f"input.format: it has no {missing} that pagecast knows; "
                f'log one, or name the variable in input.fields.{missing} = "..."'
            )

        unseen = {variable: role for role, variable in roles.items()}
        pattern, self._roles = re.escape(literals[0]), []
        marks = {literals[0]}
        for number, (variable, after) in enumerate(zip(variables, literals[1:], strict=True), 1):
            field = _field(plain(variable), after, number == len(variables))
            if variable == "remote_user" and after.startswith(" [") and variable not in unseen:
                field, after = r"[^\[\r]*+", after[1:]  # the same, in half the time
            if role := unseen.pop(variable.rstrip(), None):
                self._roles.append(role)
                field = f"({field})"
            pattern += field + re.escape(after)
            marks |= {after, *after}
        self._marks = sorted(marks, key=len)  # one character is the quickest to look for
        if name in ("combined", "vhost") and "agent" in roles and settings.trusted_proxies:
            self._roles.append("forwarded")  # where nginx's stock `main` format has it
            pattern += r'(?: "([^"]*+)"(?!\n)|)'
        # A quote after an unquoted last field would belong to a longer format that was cut short.
        rest = r"[^\n]++\n" if template.endswith('"') else r'(?!\n)[^"]*+"\n'
        self._pattern = re.compile(rf"(?![#{{\0\ufeff]){pattern}{rest}|([^\n]*+\n)")

    def may_fit(self, text: str) -> bool:
        """A quick test that spares most `cut`s which would find no line."""
        return all(mark in text for mark in self._marks)

    def cut(self, text: str) -> tuple[Bools, dict[str, list[str]], str]:
        """Which of the prepared lines fit, a column of theirs for each role, and the others."""
        pieces, stride = self._pattern.split(text), len(self._roles) + 2
        columns = {role: pieces[at::stride] for at, role in enumerate(self._roles, 1)}
        others = pieces[stride - 1 :: stride]
        fits = np.ones(len(others), bool)
        if rest := "".join(filter(None, others)):
            mask = [other is None for other in others]
            fits = np.array(mask)
            columns = {role: list(compress(column, mask)) for role, column in columns.items()}
        # CloudFront encodes a path's own escapes again.
        if self.name == "cloudfront" and "%25" in "".join(columns.get("path", ())):
            columns["path"] = [_TWICE_ENCODED.sub("%", path) for path in columns["path"]]
        if "forwarded" in columns:
            columns["forwarded"] = [hops or "" for hops in columns["forwarded"]]
        return fits, columns, rest
