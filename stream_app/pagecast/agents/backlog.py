"""How much of the input's time is left to read, judging by its bytes."""

from dataclasses import dataclass

import numpy as np

from pagecast.events import Batch, is_upload


@dataclass
class Backlog:
    lag: int  # bytes, before the next batch
    seconds_a_byte: float = 0  # in the last batch that showed it

    def left_s(self, batch: Batch, lag: int, caught_up: bool) -> float:
        """After `batch`, which left `lag` bytes."""
        read, self.lag = self.lag - lag, lag
        times = batch.events.time[~is_upload(batch.events.kind)]
        if read > 0 and len(times):
            early, late = np.quantile(times, [0.25, 0.75])  # a wrong timestamp does not move these
            self.seconds_a_byte = 2 * float(late - early) / read
        return 0 if caught_up else self.seconds_a_byte * lag
