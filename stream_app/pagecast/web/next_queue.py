"""Answer together the next-page questions that arrive together.

The model takes nearly as long for one question as for dozens, so a burst, or the queue behind
a pause, clears in one step. It rests briefly after each step: under load that gathers several
questions a step, and leaves the interpreter to the engine and to other requests.
"""

import asyncio
from dataclasses import dataclass, field

from pagecast.engine.outputs.next_page import Question
from pagecast.records import NextPage
from pagecast.web.site import Site

MOST_AT_ONCE = 128
REST_S = 0.001


@dataclass
class NextQueue:
    _waiting: dict[str, list[tuple[Question, asyncio.Future[NextPage]]]] = field(
        default_factory=dict
    )
    _rested_at: float = 0

    async def ask(self, site: Site, question: Question) -> NextPage:
        loop = asyncio.get_running_loop()
        waiting = self._waiting.setdefault(site.name, [])
        if not waiting:
            loop.call_at(self._rested_at, self._answer, site)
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
        self._rested_at = asyncio.get_running_loop().time() + REST_S
