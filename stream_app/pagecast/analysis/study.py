"""The whole study: each part that the history is long enough for."""

from typing import Protocol

import numpy as np

from pagecast.analysis.describe import Description
from pagecast.analysis.history import CountHistory
from pagecast.analysis.model import DecompositionFindings, Forecasts
from pagecast.analysis.modelled import Modelled, NothingToModel
from pagecast.analysis.periods import PeriodFindings
from pagecast.analysis.spikes import SpikeFindings
from pagecast.analysis.titles import Titles
from pagecast.report.blocks import Block, Chapter, Text

PARTS = ("statistics", "periodicity", "spikes", "decomposition", "forecast_errors", "titles")


class Part(Protocol):
    title: str

    def results(self) -> object: ...

    def blocks(self) -> list[Block]: ...


class Study:
    def __init__(self, history: CountHistory, topics: int = 3) -> None:
        self.history, self.notes = history, list(history.notes)
        self.parts: dict[str, Part] = {"statistics": Description(history)}
        self.split: dict[str, object] | None = None
        self._model()
        if history.titles:
            self.parts["titles"] = Titles(history, topics)

    def _model(self) -> None:
        try:
            modelled = Modelled.of(self.history)
        except NothingToModel as reason:
            self.notes.append(str(reason))
            return
        train, weekdays_only = int(modelled.known[: modelled.train].sum()), modelled.weekdays_only
        validation = int(modelled.known.sum()) - train
        self.split = {
            "weekdays_only": weekdays_only,
            "training_hours": modelled.hours(train),
            "validation_hours": modelled.hours(validation),
        }
        if weekdays_only:
            self.notes.append(
                "Weekends are under half as busy, so the model leaves them out: its week has 120 h."
            )
        self.notes.append(
            f"The model is fitted to {train:,} {self.history.step}s "
            f"and tried on the next {validation:,}."
        )
        self.parts |= {
            "periodicity": PeriodFindings(modelled),
            "spikes": SpikeFindings(modelled),
            "decomposition": DecompositionFindings(modelled),
            "forecast_errors": Forecasts(modelled),
        }

    def results(self) -> dict[str, object]:
        history = self.history
        first, last = np.datetime_as_string(
            history.starts[[0, -1]].astype("datetime64[s]")
        ).tolist()
        return {
            "site": history.site,
            "unit": history.unit,
            "timezone": history.zone,
            "first_hour": first,
            "last_hour": last,
            "step_s": history.step_s,
            "total": history.total,
            "notes": self.notes,
            "modelled": self.split,
        } | {key: self.parts[key].results() if key in self.parts else None for key in PARTS}

    def chapters(self) -> list[Chapter]:
        history = self.history
        first, last = history.starts[[0, -1]].astype("datetime64[s]").astype("datetime64[D]")
        total = f"{history.total:,} {history.unit}"
        opening = Text(" ".join([f"{total} from {first} to {last} ({history.zone}).", *self.notes]))
        overview, *rest = (Chapter(part.title, part.blocks()) for part in self.parts.values())
        return [Chapter(overview.title, [opening, *overview.blocks]), *rest]
