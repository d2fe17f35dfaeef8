"""What a page can expect in its first hour: what its section's earlier uploads got."""

from dataclasses import dataclass, field

import numpy as np

from pagecast_models.core.arrays import Bools, Floats, Ids, Ints
from pagecast_models.core.table import Table
from pagecast_models.core.units import WINDOW_S
from pagecast_models.visits.memory import BUSY_VIEWS, HOUR
from pagecast_models.visits.pages import SECTIONS, Pages

AGES = 60  # windows for which an upload is followed
MOST_FOLLOWED = 2000
KEEP = 0.5 ** (1 / 50)  # a curve forgets half after this many more uploads
WHOLE_SITE = SECTIONS
PRIOR_UPLOADS = 1.0  # how much a section leans on the site


@dataclass
class Followed(Table):
    ids: Ids = field(default_factory=lambda: np.zeros(0, np.uint64))
    section: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    age: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # in whole windows
    views: Floats = field(default_factory=lambda: np.zeros(0))  # in those but the first


@dataclass
class Debuts:
    followed: Followed = field(default_factory=Followed)
    curves: dict[int, Floats] = field(default_factory=dict)  # by section: [views or uploads, age]

    def follow(self, ids: Ids, pages: Pages) -> None:
        """Start to follow the uploads among `ids` that had no view before this window."""
        at, _ = pages.find(np.setdiff1d(ids, self.followed.ids))
        at = at[pages.windows[at] == 0]
        new = Followed(pages.ids[at], pages.section[at], np.zeros_like(at), np.zeros(len(at)))
        self.followed = Followed.concat([self.followed, new])[-MOST_FOLLOWED:]

    def learn(self, views: Floats) -> None:
        """Take one window's views of each followed page."""
        followed = self.followed
        for section in [*np.unique(followed.section).tolist(), WHOLE_SITE]:
            mine = (followed.section == section) | (section == WHOLE_SITE)
            uploads = np.bincount(followed.age[mine], minlength=AGES)
            seen = np.array([np.bincount(followed.age[mine], views[mine], AGES), uploads])
            self.curves[section] = self.curves.get(section, 0) * KEEP**uploads + seen
        followed.views = followed.views + views * (followed.age > 0)
        followed.age = followed.age + 1
        self.followed = followed[followed.age < AGES]

    def expected(self, pages: Pages, exposure_s: Floats) -> tuple[Ints, Bools, Floats]:
        """The followed pages' positions, which are untried, and views as [page, window ahead].

        The window of the upload says little of a page, which may have had only its last second.
        """
        at, known = pages.find(self.followed.ids)
        if not len(at):
            return at, known[:0], np.zeros((0, AGES))
        followed = self.followed[known]
        sections, index = np.unique(followed.section, return_inverse=True)
        curves = self._curves(sections, pages, exposure_s)[index]
        due = (curves * (np.arange(AGES) < followed.age[:, None]))[:, 1:].sum(1)
        ahead = np.minimum(followed.age[:, None] + np.arange(AGES), AGES - 1)
        appeal = (followed.views + 1) / (due + 1)
        barely_seen = (followed.age == 1) & (pages.views[HOUR, at] <= BUSY_VIEWS)
        untried = barely_seen | (pages.windows[at] == 0)
        return at, untried, np.take_along_axis(curves, ahead, 1) * appeal[:, None]

    def _curves(self, sections: Ints, pages: Pages, exposure_s: Floats) -> Floats:
        """Views by [section, age]. With no upload to go by, those of the section's mean page."""
        views, viewed = pages.by_section(np.array([pages.views[HOUR], pages.windows > 0]))
        mean = (views[sections] + views.sum() / max(viewed.sum(), 1)) / (viewed[sections] + 1)
        blank = np.zeros((2, AGES))
        site_views, site_uploads = self.curves.get(WHOLE_SITE, blank)
        site = np.where(
            site_uploads > 0,
            site_views / np.maximum(site_uploads, 1),
            mean[:, None] * WINDOW_S / exposure_s[HOUR],
        )
        own = np.array([self.curves.get(section, blank) for section in sections.tolist()])
        return (own[:, 0] + PRIOR_UPLOADS * site) / (own[:, 1] + PRIOR_UPLOADS)  # type: ignore[no-any-return]
