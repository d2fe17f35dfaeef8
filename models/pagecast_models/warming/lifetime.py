"""How long a cache keeps a page, learned from requests that came before and after the end."""

from collections import deque
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from math import inf, sqrt

SLACK_S = 1.5  # logs and caches count whole seconds
REMEMBERED = 100  # observations
CONFIRMED_WITHIN = 1.25  # times the estimate
# Lifetimes are set by people, so these are tried first.
ROUND_S = (0, 5, 10, 15, 20, 30, 60, 120, 180, 300, 600, 900, 1800, 3600, 7200, 14_400, 86_400)


@lru_cache(maxsize=4096)
def between(low_s: float, high_s: float, growth: float = 2) -> float:
    """The next guess at a duration that is known to lie within these bounds."""
    if high_s == inf:
        return next((one for one in ROUND_S if one >= growth * low_s), growth * low_s)
    middle_s = sqrt(low_s * high_s) if low_s else high_s / 2
    fitting = (one for one in ROUND_S if low_s - SLACK_S <= one <= high_s + SLACK_S)
    return min(fitting, key=lambda one: abs(one - middle_s), default=round(middle_s))


@dataclass
class Duration:
    """A decision stump on interval-censored data: the cut that the fewest observations contradict.

    An eviction or a crawler's visit makes a false observation, so no single one is trusted.
    """

    seconds: float  # the estimate
    growth: float = 2  # of the estimate, while no observation bounds it from above
    is_guess: bool = False  # its bounds are far apart, so any observation narrows them
    observed: deque[tuple[float, bool]] = field(default_factory=lambda: deque(maxlen=REMEMBERED))
    # Those far on the expected side are kept apart, or they would crowd out the telling ones.
    routine: deque[tuple[float, bool]] = field(
        default_factory=lambda: deque(maxlen=REMEMBERED // 4)
    )

    @property
    def is_confirmed(self) -> bool:
        """Whether it has been seen to end soon after the estimate."""
        soon_s = CONFIRMED_WITHIN * self.seconds + SLACK_S
        return any(ended and age_s <= soon_s for age_s, ended in self.observed)

    def observe(self, age_s: float, ended: bool) -> None:
        """At `age_s` it had ended, or had not."""
        if age_s > 2 * self.seconds + 10 * SLACK_S if ended else age_s < self.seconds / 2:
            self.routine.append((age_s, ended))
            return
        self.observed.append((age_s, ended))
        if self._contradicts(age_s, ended) or (ended and self.is_guess):
            self._fit()

    def _contradicts(self, age_s: float, ended: bool) -> bool:
        return age_s < self.seconds - SLACK_S if ended else age_s > self.seconds + SLACK_S

    def _fit(self) -> None:
        ordered = sorted([*self.observed, *self.routine])
        lasting = sum(not ended for _, ended in ordered)
        errors = list(accumulate((1 if ended else -1 for _, ended in ordered), initial=lasting))
        if self.is_guess or min(errors) < sum(self._contradicts(*one) for one in ordered):
            ages_s = [0, *(age_s for age_s, _ in ordered), inf]
            cut = errors.index(min(errors))
            low_s, high_s = ages_s[cut : cut + 2]
            self.seconds = between(low_s, high_s, self.growth)
            self.is_guess = high_s > CONFIRMED_WITHIN * low_s + 2 * SLACK_S
