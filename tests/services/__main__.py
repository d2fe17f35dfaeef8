"""Run an empty Kafka and Redis on loopback until stopped."""

import argparse
import signal
import sys
import tempfile
import time
from contextlib import suppress

from tests.services.kafka_server import Kafka, fetch
from tests.services.redis_server import Redis
from tests.services.server import Missing


def serve():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="pagecast-") as folder,
        Redis(f"{folder}/redis") as redis,
        Kafka(f"{folder}/kafka") as kafka,
    ):
        print(f"PAGECAST_KAFKA={kafka.address}\nPAGECAST_REDIS={redis.url}", flush=True)
        while redis.process.poll() is None and kafka.process.poll() is None:
            time.sleep(1)
        sys.exit("a server has stopped")


parser = argparse.ArgumentParser(prog="python -m tests.services", description=__doc__)
parser.add_argument("--fetch", action="store_true", help="only download Kafka")
only_fetch = parser.parse_args().fetch
try:
    fetch()
    if not only_fetch:
        serve()
except Missing as error:
    sys.exit(str(error))
