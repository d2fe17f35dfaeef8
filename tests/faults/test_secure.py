"""Kafka over TLS with SASL, and Redis over TLS with a password."""

import shutil
import subprocess

import pytest

from tests.cluster import traffic
from tests.cluster.rig import Rig
from tests.services.fixtures import skip_if_missing
from tests.services.kafka_server import Kafka
from tests.services.redis_server import Redis
from tests.services.server import free_ports

pytestmark = pytest.mark.faults

SECRET = "correct-horse-battery"
LOGIN = "org.apache.kafka.common.security"


def certificate(folder):
    """Self-signed, for 127.0.0.1."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed: apt install openssl")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem"
    command += " -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """The `[cluster]` table that reaches them."""
    folder = tmp_path_factory.mktemp("secure")
    cert, key = certificate(folder)
    (folder / "both.pem").write_text(key.read_text() + cert.read_text())
    (folder / "secret").write_text(SECRET)
    listener = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "both.pem",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{LOGIN}.plain.PlainLoginModule required user_sre="{SECRET}";'
        ),
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            f"{LOGIN}.scram.ScramLoginModule required;"
        ),
    }
    (port,) = free_ports(1)
    tls = "--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key
    tls += "--tls-auth-clients", "no", "--requirepass", SECRET
    with skip_if_missing():
        kafka = Kafka(folder / "kafka", listener)
        kafka.format("--add-scram", f"SCRAM-SHA-512=[name=sre,password={SECRET}]")
        with kafka, Redis(folder / "redis", *tls):
            yield {
                "kafka": kafka.secure_address,
                "tls": True,
                "tls_ca": str(cert),
                "sasl_mechanism": "PLAIN",
                "sasl_username": "sre",
                "sasl_password_file": str(folder / "secret"),
                "redis": f"rediss://127.0.0.1:{port}?ssl_ca_certs={cert}",
                "redis_password_file": str(folder / "secret"),
            }


@pytest.fixture
def rig(tmp_path, secured):
    with Rig(tmp_path, secured["kafka"], secured["redis"], cluster=secured) as rig:
        yield rig


@pytest.mark.parametrize(
    ("mechanism", "compression"), [("PLAIN", "snappy"), ("SCRAM-SHA-512", "zstd")]
)
def test_from_ship_to_the_output_topic(rig, tmp_path, mechanism, compression):
    rig.configure(
        cluster={"sasl_mechanism": mechanism, "compression": compression, "partitions": 1}
    )
    values = traffic.simulated()[:1000]
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(values))
    worker = rig.start()
    rig.run("ship", tmp_path / "events.jsonl")
    records, _ = traffic.undisturbed(values)
    assert records
    rig.assert_records(records)
    worker.stop()
    assert SECRET not in worker.said


@pytest.mark.parametrize(("setting", "cause"), [("sasl", "SASL"), ("redis", "redis_password")])
def test_a_wrong_password_is_named_but_not_shown(rig, tmp_path, setting, cause):
    (tmp_path / "wrong").write_text("tr0ub4dor")
    rig.configure(cluster={f"{setting}_password_file": str(tmp_path / "wrong")})
    worker = rig.start()
    assert cause in worker.last_words()
    assert "tr0ub4dor" not in worker.said
