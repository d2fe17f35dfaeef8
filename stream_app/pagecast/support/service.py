"""The base of everything that runs for long: a Faust service, with its tasks and timers."""

import logging

import mode  # Faust's service library: `faust.Service` is `mode.Service`

# They log each crash with a traceback. `Service.run` raises it instead.
for _library in "faust", "mode":
    logging.getLogger(_library).setLevel(logging.CRITICAL)


class Service(mode.Service):
    """Children start in order and stop in reverse. An error in any of them stops the whole tree."""

    logger = logging.getLogger("mode")

    async def run(self) -> None:
        """Run until cancelled, then stop in good order. Raises the first error."""
        try:
            await self.start()
            await self.wait_until_stopped()
        finally:
            await self.stop()
            if self.crash_reason:
                raise self.crash_reason
