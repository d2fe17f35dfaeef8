"""Which sites get a model."""

from dataclasses import dataclass, field

import numpy as np

from pagecast.events import Events


@dataclass
class Sites:
    known: set[str] = field(default_factory=set)

    def split(self, events: Events, cap: int) -> tuple[dict[str, Events], Events]:
        """The events of each admitted site, and those of all other sites."""
        names = list(dict.fromkeys(events.site.tolist()))
        for name in names:
            if len(self.known) < cap:
                self.known.add(name)
        masks = {name: events.site == name for name in names if name in self.known}
        refused = ~np.any([np.zeros(len(events), bool), *masks.values()], axis=0)
        return {name: events[mask] for name, mask in masks.items()}, events[refused]
