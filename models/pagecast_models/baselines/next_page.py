"""The next page from counts of earlier clicks."""

from dataclasses import dataclass, field

GUESSES = 3


@dataclass
class Ranking:
    """Counts, with the leaders kept in order. Of equals, the first to get there leads."""

    size: int = GUESSES
    counts: dict[int, int] = field(default_factory=dict)
    leaders: tuple[int, ...] = ()

    def add(self, page: int) -> None:
        counts, leaders = self.counts, self.leaders
        count = counts[page] = counts.get(page, 0) + 1
        place = leaders.index(page) if page in leaders else len(leaders)
        if place == len(leaders) < self.size or (place and counts[leaders[place - 1]] < count):
            rivals = dict.fromkeys((*leaders, page))
            self.leaders = tuple(sorted(rivals, key=counts.__getitem__, reverse=True)[: self.size])

    def halve(self) -> None:
        self.counts = {page: count // 2 for page, count in self.counts.items() if count > 1}
        self.leaders = tuple(page for page in self.leaders if page in self.counts)


@dataclass
class MostPopular:
    """The pages most often clicked through to, wherever the visitor is."""

    max_pages: int = 200_000
    ranking: Ranking = field(default_factory=Ranking)

    def learn(self, page: int, following: int) -> None:
        self.ranking.add(following)
        if len(self.ranking.counts) > self.max_pages:
            self.ranking.halve()

    def forecast(self, page: int) -> tuple[int, ...]:
        return self.ranking.leaders


@dataclass
class FirstOrderMarkov:
    """The pages that have most often followed this one. When full, it halves its counts."""

    max_links: int = 500_000
    links: int = 0
    rankings: dict[int, Ranking] = field(default_factory=dict)

    def learn(self, page: int, following: int) -> None:
        if (ranking := self.rankings.get(page)) is None:
            ranking = self.rankings[page] = Ranking()
        self.links += following not in ranking.counts
        ranking.add(following)
        if self.links > self.max_links:
            for ranking in self.rankings.values():
                ranking.halve()
            self.rankings = {page: kept for page, kept in self.rankings.items() if kept.counts}
            self.links = sum(len(kept.counts) for kept in self.rankings.values())

    def forecast(self, page: int) -> tuple[int, ...]:
        return self.rankings[page].leaders if page in self.rankings else ()
