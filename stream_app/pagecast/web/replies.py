"""Answer with msgspec types, and describe them to OpenAPI."""

from typing import Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.responses import Response

REF = "#/components/schemas/{name}"
_described: list[Any] = []


class Problem(msgspec.Struct, frozen=True):
    """The body of every refusal."""

    detail: str


class Reply(Response):
    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return msgspec.json.encode(content, enc_hook=float)  # for NumPy scalars


def refuse(error: HTTPException) -> Reply:
    return Reply(Problem(error.detail), error.status_code, error.headers)


def gives(kind: object, status: int | str = 200) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for an answer of type `kind`."""
    _described.append(kind)
    (schema,), _ = msgspec.json.schema_components([kind], ref_template=REF)
    return {status: {"content": {Reply.media_type: {"schema": schema}}}}


def schemas() -> dict[str, Any]:
    """The named types that `gives` has referred to."""
    return msgspec.json.schema_components(_described, ref_template=REF)[1]


REFUSALS = gives(Problem, "default")
