"""The `[series]` table: the upload and traffic forecasts."""

from datetime import date

from pydantic import Field, field_validator

from pagecast.settings.section import Section


class SeriesSettings(Section):
    spike_above: float | None = Field(None, ge=0)
    holidays: frozenset[date] = frozenset()
    country: str | None = None

    @field_validator("country")
    @classmethod
    def _known_country(cls, country: str | None) -> str | None:
        if country is None:
            return None
        try:
            public_holidays(country.upper(), years=[])
        except NotImplementedError:
            raise ValueError(
                f"no holidays are known for {country!r}; give an ISO 3166 code such as US or DE-BY"
            ) from None
        return country.upper()


def public_holidays(country: str, years: list[int]) -> set[date]:
    from holidays import country_holidays

    code, _, region = country.partition("-")
    return set(country_holidays(code, region or None, years))
