"""The whole study: each part that the history is long enough for."""

from typing import Protocol

import numpy as np

from pagecast.analysis.describe import Description
from pagecast.analysis.history import HourlyHistory
from pagecast.analysis.model import Decomposition, Forecasts
from pagecast.analysis.modelled import DAY, LEAST_HOURS, MAX_HOURS, Modelled
from pagecast.analysis.periods import Periods
from pagecast.analysis.spikes import Spikes
from pagecast.analysis.titles import Titles
from pagecast.report.blocks import Block, Chapter, Text
from pagecast_models.baselines.calzarossa.model import weekends_differ

PARTS = ("statistics", "periodicity", "spikes", "decomposition", "forecast_errors", "titles")


class Part(Protocol):
    title: str

    def results(self) -> object: ...

    def blocks(self) -> list[Block]: ...


class Study:
    def __init__(self, history: HourlyHistory, topics: int = 3) -> None:
        self.history, self.notes = history, list(history.notes)
        self.parts: dict[str, Part] = {"statistics": Description(history)}
        self.split: dict[str, object] | None = None
        self._model()
        if history.titles:
            self.parts["titles"] = Titles(history, topics)

    def _model(self) -> None:
        history = self.history
        known = ~np.isnan(history.counts)
        enough = np.sum(known & ~history.weekend) >= LEAST_HOURS
        weekdays_only = bool(enough) and weekends_differ(history.counts, history.weekend)
        rows = np.flatnonzero(~(history.weekend & weekdays_only))[-MAX_HOURS:]
        counts = history.counts[rows]
        if known[rows].sum() < LEAST_HOURS:
            self.notes.append(
                f"Periods, spikes and the model need {LEAST_HOURS // DAY} days of history."
            )
            return
        if np.nanmin(counts) == np.nanmax(counts):
            self.notes.append("Every hour has the same count, so there is nothing to model.")
            return

        modelled = Modelled.of(history.hours[rows], counts)
        train, validation = modelled.train, len(rows) - modelled.train
        self.split = {
            "weekdays_only": weekdays_only,
            "training_hours": train,
            "validation_hours": validation,
        }
        if weekdays_only:
            self.notes.append(
                "Weekends are under half as busy, so the model leaves them out: its week has 120 h."
            )
        self.notes.append(
            f"The model is fitted to {train:,} hours and tried on the next {validation:,}."
        )
        self.parts |= {
            "periodicity": Periods(modelled.counts),
            "spikes": Spikes(modelled),
            "decomposition": Decomposition(modelled),
            "forecast_errors": Forecasts(modelled),
        }

    def results(self) -> dict[str, object]:
        history = self.history
        first, last = np.datetime_as_string(history.hours[[0, -1]].astype("datetime64[s]")).tolist()
        return {
            "site": history.site,
            "unit": history.unit,
            "timezone": history.zone,
            "first_hour": first,
            "last_hour": last,
            "total": history.total,
            "notes": self.notes,
            "modelled": self.split,
        } | {key: self.parts[key].results() if key in self.parts else None for key in PARTS}

    def chapters(self) -> list[Chapter]:
        history = self.history
        first, last = history.hours[[0, -1]].astype("datetime64[s]").astype("datetime64[D]")
        total = f"{history.total:,} {history.unit}"
        opening = Text(" ".join([f"{total} from {first} to {last} ({history.zone}).", *self.notes]))
        overview, *rest = (Chapter(part.title, part.blocks()) for part in self.parts.values())
        return [Chapter(overview.title, [opening, *overview.blocks]), *rest]
