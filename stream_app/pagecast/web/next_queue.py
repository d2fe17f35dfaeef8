"""Answer together the next-page questions that arrive together.

The model takes nearly as long for one question as for dozens, so a burst, or the queue behind
a pause, clears in one step.
"""

import asyncio
from dataclasses import dataclass, field

from pagecast.engine.next_page import Question
from pagecast.records import NextPage
from pagecast.web.site import Site

MOST_AT_ONCE = 128


@dataclass
class NextQueue:
    _waiting: dict[str, list[tuple[Question, asyncio.Future[NextPage]]]] = field(
        default_factory=dict
    )

    async def ask(self, site: Site, question: Question) -> NextPage:
        """Waits only for the requests that the event loop has already read."""
        loop = asyncio.get_running_loop()
        waiting = self._waiting.setdefault(site.name, [])
        if not waiting:
            loop.call_soon(self._answer, site)
        answer: asyncio.Future[NextPage] = loop.create_future()
        waiting.append((question, answer))
        return await answer

    def _answer(self, site: Site) -> None:
        waiting = [entry for entry in self._waiting.pop(site.name) if not entry[1].cancelled()]
        for start in range(0, len(waiting), MOST_AT_ONCE):
            questions, futures = zip(*waiting[start : start + MOST_AT_ONCE], strict=True)
            try:
                answers = site.next_pages(questions)
            except Exception as error:
                for future in futures:
                    future.set_exception(error)
            else:
                for future, answer in zip(futures, answers, strict=True):
                    future.set_result(answer)
