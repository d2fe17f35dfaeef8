"""Who made a request: a logged id, or else the client's address and user agent."""

import logging
import re
from collections import Counter
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from pagecast.ingest.memo import Memo
from pagecast.settings.input import InputSettings

log = logging.getLogger(__name__)

ABSENT = ("", "-")
MAX_HOPS = 32
SAMPLE_VIEWS = 100
FEW_ADDRESSES = 8
PROXIED_SHARE = 0.9
IPV6_GROUPS = 8

_PORT = re.compile(r"\[([^\]]*)\](?::\d+)?|([^:]*):\d+")
_ADDRESS = re.compile(r"[\d.]{7,15}|[\da-fA-F]{0,4}:[\da-fA-F:.]{1,40}")
_FOR = re.compile(r'\bfor=(?:\\x22|")?([^;,"\\]+)', re.IGNORECASE)  # the Forwarded header
_PRIVATE = "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 127.0.0.0/8 100.64.0.0/10 ::1/128 fc00::/7"


def _bare(address: str) -> str:
    if ("[" in address or address.count(":") == 1) and (found := _PORT.fullmatch(address)):
        address = found[1] or found[2] or ""
    elif address.count(":") == IPV6_GROUPS and "::" not in address:  # a port without brackets
        address = address.rpartition(":")[0]
    return address.removeprefix("::ffff:")


def _ip(address: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(address)
    except ValueError:
        return None


def _is_private(address: str) -> bool:
    ip = _ip(address)
    return ip is not None and any(ip in ip_network(network) for network in _PRIVATE.split())


class Visitors:
    def __init__(self, settings: InputSettings) -> None:
        self._proxies = settings.trusted_proxies
        self._cookie = re.compile(rf"(?:^|[;,][ +]?){re.escape(settings.cookie or '')}=([^;]*)")
        self._trusted = Memo(self._is_trusted)
        self._client = Memo(self._client_of)
        self._sample: list[str] = []

    def identify(self, views: Mapping[str, list[str]]) -> list[str]:
        """`views` has a column for each role that was logged."""
        count = len(next(iter(views.values())))
        clients = views.get("address") or views.get("forwarded") or [""] * count
        if "forwarded" in views and "address" in views and self._needs_forwarded(clients):
            clients = list(map(self._chain, views["forwarded"], clients))
        joined = "".join(clients)
        if ":" in joined or "," in joined:
            clients = list(map(self._client.__getitem__, clients))

        ids = views.get("visitor")
        if ids is None and "cookies" in views:
            found = map(self._cookie.search, views["cookies"])
            ids = [cookie[1] if cookie else "" for cookie in found]
        if ids is None:
            self._look_for_proxy(clients)

        if "agent" in views:
            clients = [
                client if agent in ABSENT else f"{client} {agent}"
                for client, agent in zip(clients, views["agent"], strict=True)
            ]
        if ids is None:
            return clients
        return [other if id_ in ABSENT else id_ for id_, other in zip(ids, clients, strict=True)]

    def _needs_forwarded(self, peers: list[str]) -> bool:
        return bool(self._proxies) or any(absent in peers for absent in ABSENT)

    def _chain(self, hops: str, peer: str) -> str:
        """The addresses that a request came through, as far as they may be believed."""
        if peer in ABSENT:
            return peer if hops in ABSENT else hops
        return f"{hops},{peer}" if self._proxies and hops not in ABSENT else peer

    def _client_of(self, chain: str) -> str:
        """The nearest hop that is not a trusted proxy. Anything before it could be forged."""
        if "," not in chain:
            return _bare(chain.strip())
        *hops, client = chain.rsplit(",", MAX_HOPS)
        client = _bare(client.strip())
        if not _ADDRESS.fullmatch(client) and client != "unix:":
            return _bare(chain)  # a host name
        while hops and self._trusted[client]:
            hop = hops.pop()
            hop = _bare(found[1] if (found := _FOR.search(hop)) else hop.strip(' +"'))
            if not _ADDRESS.fullmatch(hop):
                break
            client = hop
        return client

    def _is_trusted(self, address: str) -> bool:
        ip = _ip(address)
        return address == "unix:" or (ip is not None and any(ip in net for net in self._proxies))

    def _look_for_proxy(self, clients: list[str]) -> None:
        if len(self._sample) == SAMPLE_VIEWS:
            return
        self._sample += clients[: SAMPLE_VIEWS - len(self._sample)]
        if len(self._sample) < SAMPLE_VIEWS:
            return
        busiest = Counter(self._sample).most_common(FEW_ADDRESSES)
        private = {address: views for address, views in busiest if _is_private(address)}
        if sum(map(self._sample.count, ABSENT)) >= PROXIED_SHARE * SAMPLE_VIEWS:
            log.warning(
                "Nearly all views have no client address, so visitors are mixed up. Log the "
                "peer's address. Envoy's default format has it only with use_remote_address."
            )
        elif sum(private.values()) >= PROXIED_SHARE * SAMPLE_VIEWS:
            log.warning(
                "Nearly all views come from a few private addresses, so visitors are mixed up. "
                "If those are proxies, log X-Forwarded-For and set input.trusted_proxies = %s",
                str(sorted(private)).replace("'", '"'),
            )
