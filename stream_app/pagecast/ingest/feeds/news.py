"""What is new in a feed since it was last read."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, islice
from math import isnan

from xxhash import xxh3_64_intdigest

from pagecast.events import Event, Kind
from pagecast.ingest.classify.filter import Classifier
from pagecast.ingest.classify.pages import as_sent, one_spelling, split_url
from pagecast.ingest.feeds.entries import Entry
from pagecast.ingest.formats.native import MAX_TITLE_LENGTH

DEPARTED_ENTRIES = 5000  # remembered after they have left a feed, in case they come back
BACKDATED_S = 2 * 86_400  # a date alone, in another zone, can be almost this far behind
MAX_UPDATES = 20  # more, if they are most of a sitemap, come from a generator that redates it all
MAX_FIRST_PAGES = 10  # a sitemap that joins its index with more undated pages is an old one

_TRACKING = re.compile(r"[?&]utm_[^&#]*|#.*")


@dataclass
class Memory:
    """Of one feed or sitemap."""

    site: str  # empty if the settings name none
    read_at: float | None = None  # None until the first reading, in which nothing is new
    etag: str = ""
    modified: str = ""
    entries: dict[int, float] = field(default_factory=dict)  # when each was last changed
    sitemaps: list[str] = field(default_factory=list)  # if it is an index
    linked: str = ""  # the site that most of its links lead to
    retry_at: float = 0  # its host asked not to be polled before this


def compare(
    entries: list[Entry],
    memory: Memory,
    others: Sequence[Memory],
    now: float,
    classifier: Classifier,
    is_first: bool = False,
) -> tuple[list[Event], dict[int, float]]:
    """The uploads and updates among `entries`, and what to remember of them.

    `others` are the site's other feeds: a page that several of them list counts once.
    `is_first` is set for the first reading of a sitemap that has just joined its index.
    """
    links = Counter(entry.link for entry in entries)
    current: dict[int, float] = {}
    uploads: list[Event] = []
    updates: list[Event] = []
    has_publication_date: list[bool] = []  # for each upload
    for entry in entries:
        keys = _keys(entry, links[entry.link] > 1)
        published, changed = (
            entry_time(text, classifier)
            for text in (entry.published or entry.updated, entry.updated or entry.published)
        )
        known = [seen[key] for seen in (current, memory.entries) for key in keys if key in seen]
        if not known or changed > max(known):
            known += [
                other.entries[key] for other in others for key in keys if key in other.entries
            ]
        current |= dict.fromkeys(keys, max([changed, *known]))
        if memory.read_at is None or (known and not 0 < max(known) < changed):
            continue
        stamp = changed if known else published
        if 0 < stamp < memory.read_at - BACKDATED_S:
            continue
        revised = known or entry.title.startswith(classifier.settings.update_titles)
        if not known:
            has_publication_date.append(bool(entry.published))
        (updates if known else uploads).append(
            Event(
                stamp if memory.read_at < stamp < now else now,
                Kind.UPDATE if revised else Kind.UPLOAD,
                site=memory.site,
                page=classifier.pages.page[as_sent(entry.link)],
                referrer="" if memory.site else classifier.pages.site_of_link(entry.link),
                title=entry.title[:MAX_TITLE_LENGTH],
            )
        )
    if len(updates) > max(MAX_UPDATES, len(entries) / 2):
        updates = []
    if is_first and len(uploads) > MAX_FIRST_PAGES:
        uploads = list(compress(uploads, has_publication_date))
    departed = ((key, time) for key, time in memory.entries.items() if key not in current)
    return uploads + updates, current | dict(islice(departed, DEPARTED_ENTRIES))


def _keys(entry: Entry, link_is_shared: bool) -> list[int]:
    """An entry is known by its link or its id, so that either may change."""
    host, target = split_url(_TRACKING.sub("", entry.link))
    names = [f"id {entry.id}"] if entry.id else []
    if entry.link and not link_is_shared:
        link = host.lower().removeprefix("www.") + as_sent(target)
        names += dict.fromkeys([link, one_spelling(link)])
    names = names or [f"{entry.link} {entry.title} {entry.published}"]
    return [xxh3_64_intdigest(name.encode()) for name in names]


def entry_time(text: str, classifier: Classifier) -> float:
    """0 if there is none."""
    time = classifier.times.of_text[text]
    return 0 if isnan(time) else time - classifier.settings.upload_delay_s
