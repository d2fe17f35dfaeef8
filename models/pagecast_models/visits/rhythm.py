"""The site's daily rhythm, as a hint of where its level is heading."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats

HOURS = 24
KEEP = 0.5 ** (1 / (7 * 60))  # an hour of the day forgets half in a week
LAG_S = 1300  # how far the level in use trails the present
LEAST_WINDOWS = 30


@dataclass
class Rhythm:
    views: Floats = field(default_factory=lambda: np.zeros(HOURS))
    windows: Floats = field(default_factory=lambda: np.zeros(HOURS))
    hour: int = 0  # since the epoch. It counts only once it is over.
    open_views: int = 0
    open_windows: int = 0

    def learn(self, start: int, views: int) -> None:
        if start // 3600 != self.hour:
            at, keep = self.hour % HOURS, KEEP**self.open_windows
            self.views[at] = self.views[at] * keep + self.open_views
            self.windows[at] = self.windows[at] * keep + self.open_windows
            self.hour, self.open_views, self.open_windows = start // 3600, 0, 0
        self.open_views += views
        self.open_windows += 1

    def rises(self, time: int, horizons_s: Sequence[float]) -> list[float]:
        """The log of the usual level within each horizon over that of the recent past."""
        if self.windows.min() < LEAST_WINDOWS:
            return [0.0] * len(horizons_s)
        levels: list[float] = np.log((self.views + 5) / self.windows).tolist()

        def level(at_s: float) -> float:
            hour, past = divmod(at_s / 3600 - 0.5, 1)
            return levels[int(hour) % HOURS] * (1 - past) + levels[int(hour + 1) % HOURS] * past

        return [level(time + horizon_s / 2) - level(time - LAG_S) for horizon_s in horizons_s]
