"""What the schema's structs are made of."""

from typing import TypeAlias

import msgspec

Stream: TypeAlias = tuple[str, str]  # a site, and "requests" or "uploads"
# A router's watermark and wait, its latest and earliest event, and its share of busy seconds.
Reading: TypeAlias = tuple[float, float, float, float, float]
Upload: TypeAlias = tuple[float, str]  # a page that an upload announced, and when


class Stored(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """A MessagePack map. A `field(name=...)` keeps the stored name when the attribute changes."""


class Weights(msgspec.Struct, frozen=True):
    """A model's own fields, which only code with the same fingerprint will read."""

    fingerprint: str
    model: msgspec.Raw


NO_WEIGHTS = Weights("", msgspec.Raw(b"\xc0"))
