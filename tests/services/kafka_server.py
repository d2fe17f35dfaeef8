"""A real Apache Kafka: one KRaft node, run from the jars that Maven fetches."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.services.server import Missing, Server, free_ports

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pagecast"
JARS = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
HOW = "apt install default-jre-headless maven, or brew install maven"

SMALL_AND_QUICK = {
    "log.dirs": "data",
    "auto.create.topics.enable": "false",
    "log.cleaner.enable": "false",
    "log.index.size.max.bytes": 1 << 20,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
}


def fetch():
    """Download the broker, unless it is in the cache."""
    if JARS.exists():
        return
    if not shutil.which("mvn"):
        raise Missing(f"Maven is needed to download Kafka: {HOW}")
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        shutil.copy(POM, folder)
        command = ["mvn", "-B", "-q", COPY, "-DoutputDirectory=jars", "-DincludeScope=runtime"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise Missing(f"Maven could not download Kafka:\n{done.stdout[-2000:]}")
        Path(folder, "jars").rename(JARS)


def java():
    if not shutil.which("java"):
        raise Missing(f"Kafka needs Java 17 or later: {HOW}")
    if not JARS.exists():
        raise Missing("Kafka is not downloaded yet: python -m tests.services --fetch")
    return ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{JARS}/*:."]


class Kafka(Server):
    """`secure` holds the properties of a second listener, which speaks SASL over TLS."""

    def __init__(self, folder, secure=None, properties=None):
        super().__init__(folder)
        self.address, controller, self.secure_address = (f"127.0.0.1:{p}" for p in free_ports(3))
        listeners = f"PLAINTEXT://{self.address}"
        if secure:
            listeners += f",SASL_SSL://{self.secure_address}"
        properties = {
            "node.id": 1,
            "process.roles": "broker,controller",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT"
            ),
            **SMALL_AND_QUICK,
            **(secure or {}),
            **(properties or {}),
        }
        config = self.folder / "server.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        self.command = [*java(), "kafka.Kafka", config.name]
        self.starts = 0

    def format(self, *options):
        tool = [*java(), "kafka.tools.StorageTool", "format", "-c", "server.properties"]
        command = [*tool, "-t", "pagecast-test-broker-A", *options]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"Kafka's storage could not be formatted:\n{done.stderr[-3000:]}")

    def start(self):
        if not (self.folder / "data").exists():
            self.format()
        self.starts += 1
        return super().start()

    def ready(self):
        return self.log.read_bytes().count(b"Kafka Server started") >= self.starts
