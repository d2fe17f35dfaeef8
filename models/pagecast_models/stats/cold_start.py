"""Cold start: a new page's first hour is expected to be like that of its section's uploads."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.decay import decay
from pagecast_models.core.table import Column, Table
from pagecast_models.core.units import WINDOW_S
from pagecast_models.stats.half_lives import BUSY_VIEWS, HOUR
from pagecast_models.stats.pages import Pages, section_name

AGES = 60  # windows for which an upload is followed
MOST_FOLLOWED = 2000  # uploads at once
KEEP = decay(1, half_life=50)  # a curve forgets half after this many more uploads
WHOLE_SITE = "*"  # no section has this name
MOST_CURVES = 512  # past it, the section that has been longest without an upload is dropped
PRIOR_UPLOADS = 1.0  # how much a section leans on the site


@dataclass
class Followed(Table):
    """The uploads that are in their first hour."""

    ids: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    age: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # in whole windows
    views: Floats = field(default_factory=lambda: np.zeros(0))  # in those but the first


@dataclass
class ColdStart:
    followed: Followed = field(default_factory=Followed)
    curves: dict[str, Floats] = field(default_factory=dict)  # by section: [views or uploads, age]

    def follow(self, ids: Ids, pages: Pages) -> None:
        """Start to follow the uploads among `ids` that had no view before this window."""
        at, _ = pages.find(np.setdiff1d(ids, self.followed.ids))
        at = at[pages.windows[at] == 0]
        new = Followed(pages.ids[at], np.zeros_like(at), np.zeros(len(at)))
        self.followed = Followed.concat([self.followed, new])[-MOST_FOLLOWED:]

    def learn(self, views: Floats, pages: Pages) -> None:
        """Take one window's views of each followed page."""
        at, known = pages.find(self.followed.ids)
        followed, views, sections = self.followed[known], views[known], _sections(pages, at)
        for section in [*np.unique(sections).tolist(), WHOLE_SITE]:
            mine = (sections == section) | (section == WHOLE_SITE)
            uploads = np.bincount(followed.age[mine], minlength=AGES)
            seen = np.array([np.bincount(followed.age[mine], views[mine], AGES), uploads])
            self.curves[section] = self.curves.pop(section, 0) * KEEP**uploads + seen
        for section in list(self.curves)[:-MOST_CURVES]:
            del self.curves[section]
        followed.views = followed.views + views * (followed.age > 0)
        followed.age = followed.age + 1
        self.followed = followed[followed.age < AGES]

    def expected(self, pages: Pages, exposure_s: Floats) -> tuple[Ints, Bools, Floats]:
        """For the followed pages: their positions, which are untried, and views [page, window].

        A page is untried until it has views of its own to go by. The window of its upload hardly
        counts, since the page may have existed for only the last second of it.
        """
        at, known = pages.find(self.followed.ids)
        if not len(at):
            return at, known[:0], np.zeros((0, AGES))
        followed = self.followed[known]
        _, first, index = np.unique(_sections(pages, at), return_index=True, return_inverse=True)
        curves = self._curves(at[first], pages, exposure_s)[index]
        due = (curves * (np.arange(AGES) < followed.age[:, None]))[:, 1:].sum(1)
        ahead = np.minimum(followed.age[:, None] + np.arange(AGES), AGES - 1)
        appeal = (followed.views + 1) / (due + 1)
        barely_seen = (followed.age == 1) & (pages.views[HOUR, at] <= BUSY_VIEWS)
        untried = barely_seen | (pages.windows[at] == 0)
        return at, untried, np.take_along_axis(curves, ahead, 1) * appeal[:, None]

    def first_minute(self) -> tuple[float, float]:
        """The views that the site's uploads had in their first whole window, and their number."""
        views, uploads = self.curves.get(WHOLE_SITE, np.zeros((2, AGES)))[:, 1].tolist()
        return views, uploads

    def _curves(self, at: Ints, pages: Pages, exposure_s: Floats) -> Floats:
        """Views by [page, age]. With no upload to go by, those of the section's mean page."""
        sections = pages.sections.of[at]
        views, viewed = pages.sections.sums(np.array([pages.views[HOUR], pages.windows > 0]))
        mean = (views[sections] + views.sum() / max(viewed.sum(), 1)) / (viewed[sections] + 1)
        blank = np.zeros((2, AGES))
        site_views, site_uploads = self.curves.get(WHOLE_SITE, blank)
        site = np.where(
            site_uploads > 0,
            site_views / np.maximum(site_uploads, 1),
            mean[:, None] * WINDOW_S / exposure_s[HOUR],
        )
        own = np.array([self.curves.get(section, blank) for section in _sections(pages, at)])
        return (own[:, 0] + PRIOR_UPLOADS * site) / (own[:, 1] + PRIOR_UPLOADS)  # type: ignore[no-any-return]


def _sections(pages: Pages, at: Ints) -> Column:
    return np.array([section_name(pages.names[page]) for page in at.tolist()], str)
