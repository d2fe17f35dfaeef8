"""Who a request is put down to: the host of its referrer, or the bot that made it."""

import re
from urllib.parse import unquote_plus

from pagecast.events import BOT
from pagecast.ingest.classify.agents import MAX_AGENT_LENGTH, judge_agent
from pagecast.settings.input import InputSettings

# The scheme may be an app's, as in android-app://. A user, password and port are left out.
_HOST = re.compile(r"[a-z][a-z+.-]*://(?:[^/?#]*@)?([\w.-]{1,253})(?:[:/?#]|$)", re.IGNORECASE)
_WORD = re.compile(r"[A-Za-z][\w.!-]+", re.ASCII)
_ADDRESS = re.compile(r"\+?https?://\S*|\S+@\S+")
_OF_BOTS = re.compile("bot|crawl|spider|fetch|scan|probe|check|monitor|headless", re.IGNORECASE)
_OF_BROWSERS = re.compile(
    r"Mozilla.*?\(compatible;( MSIE[^;]*;)?|Mozilla/\S+( \([^)]*\))?|\(KHTML[^)]*\)"
    r"|(AppleWebKit|Chrome|Safari|Gecko|Firefox|Version|Mobile)\S*"
)
MAX_NAME_LENGTH = 40


def referrer_host(url: str) -> str:
    """
    >>> referrer_host("https://me:secret@News.Example.com:8443/a?q=private")
    'news.example.com'
    """
    found = _HOST.match(url)
    return found[1].lower() if found else ""


def bot_origin(agent: str, settings: InputSettings) -> str:
    """Empty for a browser.

    >>> bot_origin("Mozilla/5.0 (compatible; Googlebot/2.1; +http://example.com)", InputSettings())
    'bot Googlebot'
    """
    if not judge_agent(agent, settings):
        return ""
    agent = agent[:MAX_AGENT_LENGTH]
    agent = _ADDRESS.sub("", agent if " " in agent else unquote_plus(agent))
    telling = filter(_OF_BOTS.search, _WORD.findall(agent))
    return named_bot(next(telling, "") or _OF_BROWSERS.sub("", agent))


def named_bot(text: str) -> str:
    """The origin of the bot that is called by the first word of `text`."""
    word = _WORD.search(text)
    return BOT + (word[0][:MAX_NAME_LENGTH] if word else "unnamed")
