"""Empirical Bayes for page forecasts: pages that look alike are wrong alike.

A count overstates the rate of a page that was seen once by chance, and of a story that is going
out of date. By how much depends on the site. So, as in Good-Turing estimation, pages are put in
classes by what has been seen of them, and each class's forecasts are scaled by the views that its
pages got over those that they were forecast.
"""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Floats, Ids, Ints
from pagecast_models.core.decay import decay
from pagecast_models.core.sorting import locate
from pagecast_models.core.units import HOUR_S
from pagecast_models.stats.half_lives import DAY, HOUR, QUARTER, TINY
from pagecast_models.stats.tally import AnyInts, ViewTally
from pagecast_models.visits.drift import surprise
from pagecast_models.visits.estimates import Estimates

HORIZONS_S = np.array([60, 300, 600])
EVERY_S = 600  # between two trials
KEEP = decay(EVERY_S, half_life=12 * HOUR_S)

# A class's row is a range of the number of minutes in which a page was viewed. Its column is a
# range of the page's share of the last hour's views over its share of the last day's.
MINUTES_VIEWED = np.array([1, 2, 3, 4, 6, 9, 15, 30, 100])
RECENCY = np.array([0.05, 0.15, 0.35, 0.7, 1.4, 3, 7])
CHANGING = len(MINUTES_VIEWED) + 1  # the row of pages whose share has just changed
CHANGING_FROM = 4  # standard deviations between the last quarter of an hour and the last hour
SHAPE = len(HORIZONS_S), CHANGING + 1, len(RECENCY) + 1
UNSEEN = SHAPE[1] * SHAPE[2]  # the class of the pages that are not known yet
EXEMPT = UNSEEN + 1  # never scaled: a surging page or an untried upload, which follows a curve
CLASSES = EXEMPT + 1

# Most classes have few views, so a factor is the product of effects that classes share. Each is
# given by the axes that it sums over, and by the views with which it leans towards 1.
EFFECTS = (((0, 2), 4), ((0, 1), 20), ((0,), 25), ((2,), 20))  # row, column, class, row by horizon
UNSEEN_PRIOR_VIEWS = 10
# So that a surge teaches little, a class's views in a trial are winsorised at the sum of a multiple
# of its forecast, a share of the site's, and some views.
MOST_RISE, MOST_SHARE, MOST_VIEWS = 2, 0.01, 10


def classify(estimates: Estimates) -> Ints:
    """The class of each page."""
    views, site = estimates.pages.views, estimates.stats.views + TINY
    recency = views[HOUR] * (site[DAY] / site[HOUR]) / (views[DAY] + TINY)
    row = MINUTES_VIEWED.searchsorted(estimates.pages.windows, "right")
    change = surprise(views[QUARTER], views[HOUR] * (site[QUARTER] / site[HOUR]))
    row[change > CHANGING_FROM] = CHANGING
    classes: Ints = row * SHAPE[2] + RECENCY.searchsorted(recency)
    if estimates.surges:
        classes[estimates.surges.pages[estimates.surges.strong[:-1]]] = EXEMPT
    if len(estimates.stats.cold_start.followed):
        new, untried, _ = estimates.stats.uploads
        classes[new[untried]] = EXEMPT
    return classes


def _by_class() -> Floats:
    return np.zeros((len(HORIZONS_S), CLASSES))


@dataclass
class ClassTrial:
    """The class of every page when a forecast was made, kept until its horizons have passed."""

    time: int
    ids: Ids  # sorted
    classes: AnyInts
    forecast: Floats  # [horizon, class], before any scaling
    actual: Floats = field(default_factory=_by_class)


@dataclass
class ClassFactors:
    """Decayed views by [horizon, class]: those that came, and those forecast before scaling."""

    actual: Floats = field(default_factory=_by_class)
    forecast: Floats = field(default_factory=_by_class)
    factors: Floats = field(default_factory=lambda: _by_class() + 1)
    trial: ClassTrial | None = None

    def begin(self, time: int, ids: Ids, classes: Ints, means: Floats, unseen: Floats) -> None:
        """Start a trial. `means` is [horizon, page], and `unseen` the views of unknown pages."""
        forecast = np.array([np.bincount(classes, mean, CLASSES) for mean in means], float)
        forecast[:, UNSEEN] = unseen
        self.trial = ClassTrial(time, ids, classes.astype(np.uint8), forecast)

    def learn(self, end: int, tally: ViewTally) -> None:
        """Take the views up to `end`."""
        if (trial := self.trial) is None:
            return
        if len(tally.pages):
            at, known = locate(trial.ids, tally.pages)
            classes = np.where(known, trial.classes.take(at, mode="clip"), UNSEEN)
            within = tally.start < trial.time + HORIZONS_S[:, None]
            for actual, views in zip(trial.actual, tally.views * within, strict=True):
                actual += np.bincount(classes, views, CLASSES)
        if end - trial.time >= HORIZONS_S[-1]:
            due = trial.forecast * self.factors
            most = MOST_RISE * due + MOST_SHARE * due.sum(1, keepdims=True) + MOST_VIEWS
            self.actual = self.actual * KEEP + np.minimum(trial.actual, most)
            self.forecast = self.forecast * KEEP + trial.forecast
            self.factors, self.trial = self._fit(), None

    def _fit(self) -> Floats:
        actual, forecast = (v[:, :UNSEEN].reshape(SHAPE) for v in (self.actual, self.forecast))
        factors = np.ones(SHAPE)
        for axes, prior in EFFECTS:
            came, due = (views.sum(axes, keepdims=True) for views in (actual, forecast * factors))
            factors *= (came + prior) / (due + prior)
        came, due = self.actual[:, UNSEEN], self.forecast[:, UNSEEN]
        unseen = (came + UNSEEN_PRIOR_VIEWS) / (due + UNSEEN_PRIOR_VIEWS)
        return np.column_stack([factors.reshape(len(unseen), -1), unseen, np.ones(len(unseen))])
