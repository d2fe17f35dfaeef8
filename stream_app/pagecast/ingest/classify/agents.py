"""Which user agents are not people."""

import re
from collections import defaultdict
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_plus

import msgspec

from pagecast.ingest.memo import Memo
from pagecast.ingest.parsed import Reason
from pagecast.settings.input import InputSettings

WARMER = "pagecast-warm"
MAX_AGENT_LENGTH = 1024  # the rest is not looked at

_LIST_FILE = "crawleruseragents/crawler-user-agents.json"
_PROBE = re.compile(
    "kube-probe|ELB-HealthChecker|GoogleHC|Envoy/HC|Consul Health Check|Edge Health Probe"
    "|Amazon-Route53-Health-Check|Blackbox|Prometheus/"
)
_UNLISTED = [r"[Bb]ot\b", "[Cc]rawler", "[Ss]pider", "^Java/", "internal dummy connection"]
_UNLISTED += ["Feed ?(Fetcher|Parser)", "http://", "https://"]  # only bots give a contact address
# The list names these for their link previews, but their apps also show pages to people.
_APPS = re.compile(
    "Sogou(Mobile|MSE|Search)|Sonic|Viber|WhatsApp|Daum/|Fluid|Hatena|Tumblr/|Notion/|Trae/|GoPay"
    r"|Flipboard|Feedly|NewsBlur|Mastodon|Asana/|upday/|Podimo|Tweakers|PayPal/|mail\.ru|MetaIAB"
)
# A browser's first bracket names its device. It is left out, as a phone may be called Cubot.
_BROWSER = re.compile(r"Mozilla/5\.0 \((Linux|Android|iP|Windows NT|Macintosh|X11)")
_BOT_SIGNS = re.compile("compatible|https?://|bot-Google")
_DEVICE = re.compile(r"(?<=^Mozilla/5\.0 \()(Linux; (U; )?)?Android.*?(?=\) (AppleWebKit|Gecko))")
_NOT_LITERAL = re.compile(r"\\(\W)|\[[^\]]*\]|\([^)]*\)|\\\w|.[*?]|[.+*?^$]")
_GRAM = 3
_DIGITS = b"0123456789"


def _keywords(pattern: str) -> list[str]:
    """For each of a pattern's alternatives, a word that every match of it contains."""
    literal = _NOT_LITERAL.sub(lambda found: found[1] or " ", pattern)
    return [max(branch.split(), key=len, default="") for branch in literal.split("|")]


class _Candidate(NamedTuple):
    letters: str  # the keyword without its digits
    keyword: str
    pattern: str


class BotList:
    """Searches for some 1,500 patterns at once.

    A trigram index prefilters them. Without their digits, user agents are made of few distinct
    words; each is looked up once, and only the patterns whose keyword it holds are run.
    """

    def __init__(self, patterns: list[str]) -> None:
        self._by_gram: dict[str, list[_Candidate]] = defaultdict(list)
        self._short: list[_Candidate] = []
        for pattern in patterns:
            for keyword in _keywords(pattern):
                letters = _without_digits(keyword)
                alike = self._short if len(letters) < _GRAM else self._by_gram[letters[:_GRAM]]
                alike.append(_Candidate(letters, keyword, pattern))
        self._of_agent, self._of_word = Memo(self._agent_candidates), Memo(self._word_candidates)
        self._compiled = Memo(re.compile)

    def matches(self, agent: str) -> bool:
        for _, keyword, pattern in self._of_agent[_without_digits(agent)]:
            if keyword in agent and self._compiled[pattern].search(agent):
                return True
        return False

    def _agent_candidates(self, agent: str) -> list[_Candidate]:
        return list({candidate for word in agent.split() for candidate in self._of_word[word]})

    def _word_candidates(self, word: str) -> list[_Candidate]:
        grams = {word[at : at + _GRAM] for at in range(len(word))} & self._by_gram.keys()
        candidates = self._short + [entry for gram in grams for entry in self._by_gram[gram]]
        return [candidate for candidate in candidates if candidate.letters in word]


def _without_digits(text: str) -> str:
    return text.encode().translate(None, _DIGITS).decode()


@cache
def bot_list() -> BotList:
    # Importing the package would read its list in the locale's encoding, which can fail.
    file = distribution("crawler-user-agents").locate_file(_LIST_FILE)
    entries = msgspec.json.decode(Path(str(file)).read_bytes())
    return BotList([*(entry["pattern"] for entry in entries), *_UNLISTED])


def judge_agent(agent: str, settings: InputSettings) -> int:
    """Why a request from `agent` is no view, if it is none."""
    agent = agent[:MAX_AGENT_LENGTH]
    if " " not in agent:
        agent = unquote_plus(agent)  # IIS and CloudFront encode spaces
    for parts, reason in ((settings.not_bots, Reason.NONE), (settings.bots, Reason.BOT)):
        if parts and any(part.lower() in agent.lower() for part in parts):
            return reason
    if _PROBE.match(agent):
        return Reason.HEALTH_CHECK
    if len(agent) < 2 or not bot_list().matches(agent):
        return Reason.NONE
    if _BROWSER.match(agent) and not _BOT_SIGNS.search(agent):
        agent = _APPS.sub("", _DEVICE.sub("", agent))
    return Reason.BOT if bot_list().matches(agent) else Reason.NONE
