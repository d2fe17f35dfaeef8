"""Format 1's file positions and feed memory."""

from pagecast.state.format_1.raw import Raw, each, kept


def positions(old: Raw) -> Raw:
    return kept(old, "logs tables rotated_before_ns", sites="homes") | {"naming": ""}


def feeds(old: Raw) -> Raw:
    return {"documents": each(lambda feed: feed | {"retry_at": 0}, old["documents"])}
