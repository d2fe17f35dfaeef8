"""What the titles say: their lengths, their commonest stems, and their topics."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np
import snowballstemmer
from matplotlib.figure import Figure
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from pagecast.analysis.describe import Statistics
from pagecast.analysis.history import CountHistory
from pagecast.report import plots
from pagecast.report.blocks import Block, Chart, Grid, Text, percent
from pagecast_models.core.arrays import Ints
from pagecast_models.core.units import HOUR_S

WORD = re.compile(r"\w+(?:['\u2019]\w+)*")
TOP_STEMS = 30
PLOTTED_STEPS = 168
STEMS_A_TOPIC = 8
LABELLED = 60_000  # the latest titles get a topic
FITTED = 1500  # of those, evenly spaced
TITLES_A_TOPIC = 10  # at least
STARTS = 4  # LDA finds a local optimum, so the best of several is kept

_stemmer = snowballstemmer.stemmer("english")


@cache
def _stem(word: str) -> str | None:
    if word in ENGLISH_STOP_WORDS or len(word) < 2 or word.isdigit():
        return None
    return str(_stemmer.stemWord(word.replace("\u2019", "'")))


def stems(title: str) -> list[str]:
    return [stem for stem in map(_stem, WORD.findall(title.casefold())) if stem]


@dataclass(frozen=True)
class TitleTopic:
    stems: list[str]
    share: float  # of the labelled titles
    by_hour_of_day: list[float]  # mean uploads; empty if the rows have no times of day


@dataclass(frozen=True)
class TitleResults:
    words_per_title: Statistics
    distinct_stems: int
    top_stems: dict[str, int]
    topics: list[TitleTopic]  # largest first


def find_topics(titles: list[str], topics: int) -> tuple[list[list[str]], Ints]:
    """Each topic's leading stems, largest topic first, and each title's topic.

    No topics if too few stems recur. A title with none of them is labelled -1.
    """
    sample = titles[:: len(titles) // FITTED + 1]
    uses = Counter(stem for title in sample for stem in set(stems(title)))
    vocabulary = sorted(stem for stem, count in uses.items() if 1 < count <= 0.9 * len(sample))
    if len(vocabulary) < topics or len(titles) < TITLES_A_TOPIC * topics:
        return [], np.full(len(titles), -1)
    counter = CountVectorizer(analyzer=stems, vocabulary=vocabulary)
    words = counter.transform(sample)
    starts = (LatentDirichletAllocation(topics, max_iter=8, random_state=s) for s in range(STARTS))
    model = min((start.fit(words) for start in starts), key=lambda fitted: fitted.bound_)

    words = counter.transform(titles)
    labels = model.transform(words).argmax(axis=1)
    known = words.getnnz(axis=1) > 0
    order = np.argsort(-np.bincount(labels[known], minlength=topics), kind="stable")
    leading = np.argsort(-model.components_[order], axis=1)[:, :STEMS_A_TOPIC]
    names = [[vocabulary[at] for at in row] for row in leading]
    return names, np.where(known, np.argsort(order)[labels], -1)


class Titles:
    title = "Titles"

    def __init__(self, history: CountHistory, topics: int) -> None:
        self.lengths = np.array([len(title.split()) for title in history.titles], float)
        self.stems = Counter(stem for title in history.titles for stem in stems(title))
        names, labels = find_topics(history.titles[-LABELLED:], topics)
        step = (history.title_times[-LABELLED:] - history.starts[0]) // history.step_s
        titled = slice(step.min(), step.max() + 1)
        self.history, self.starts = history, history.starts[titled]
        self.known = ~np.isnan(history.counts[titled])
        self.counts = [
            np.bincount(step[labels == topic] - titled.start, minlength=len(self.starts))
            for topic in range(len(names))
        ]
        self.topics = [
            TitleTopic(leading, float(counts.sum() / np.sum(labels >= 0)), self._by_hour(counts))
            for leading, counts in zip(names, self.counts, strict=True)
        ]

    def _by_hour(self, counts: Ints) -> list[float]:
        if self.history.step_s != HOUR_S:
            return []
        hour = self.starts // HOUR_S % 24
        days = np.maximum(np.bincount(hour, self.known, 24), 1)
        return list((np.bincount(hour, counts, 24) / days).round(3).tolist())

    def results(self) -> TitleResults:
        top = dict(self.stems.most_common(TOP_STEMS))
        return TitleResults(Statistics.of(self.lengths), len(self.stems), top, self.topics)

    def blocks(self) -> list[Block]:
        words = Statistics.of(self.lengths)
        blocks: list[Block] = [
            Text(
                f"{words.count:,} titles of {words.mean:.1f} words on average (standard deviation "
                f"{words.std:.1f}), with {len(self.stems):,} distinct stems."
            ),
            Chart("Words per title, and the commonest stems", self._draw_words, 3.3),
        ]
        if not self.topics:
            return [*blocks, Text("There are too few titles, or too few shared words, for topics.")]
        rows = [[", ".join(topic.stems), percent(topic.share)] for topic in self.topics]
        return [
            *blocks,
            Grid("Topics, by latent Dirichlet allocation", ["leading stems", "titles"], rows),
            Chart(f"{self.history.rate.capitalize()} by topic", self._draw_topics, 3.2),
        ]

    def _draw_words(self, figure: Figure) -> None:
        lengths, common = plots.panels(figure, 1, 2, width_ratios=[1, 2.5])
        lengths.bar(*np.unique(self.lengths, return_counts=True))
        lengths.set(xlabel="words", ylabel="titles")
        top = self.stems.most_common(min(TOP_STEMS, 3 * plots.room_for_labels(common)))
        common.bar(range(len(top)), [count for _, count in top])
        common.set_xticks(
            range(len(top)),
            [stem[:20] for stem, _ in top],
            rotation=60,
            ha="right",
            rotation_mode="anchor",
        )
        common.set(xlabel="stem", ylabel="uses")

    def _draw_topics(self, figure: Figure) -> None:
        widths = [2.5, 1] if self.history.step_s == HOUR_S else [1]
        recent, *daily = plots.panels(figure, 1, len(widths), width_ratios=widths)
        rows = slice(-PLOTTED_STEPS, None)
        names = [f"{n}: {', '.join(t.stems[:2])[:24]}" for n, t in enumerate(self.topics, 1)]
        times = plots.dates(self.starts[rows])
        recent.stackplot(times, [counts[rows] for counts in self.counts], labels=names, linewidth=0)
        recent.set_ylabel(self.history.rate)
        for axes in daily:
            for topic in self.topics:
                axes.plot(topic.by_hour_of_day)
            ylabel = f"mean {self.history.rate}"
            axes.set(xlabel="hour of the day", ylabel=ylabel, xticks=range(0, 24, 6), ylim=0)
        plots.legend(figure)
