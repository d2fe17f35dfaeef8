"""The base of every table in the settings file."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Frozen, and strict about unknown keys so that a misspelling is noticed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
