from tests.cluster.conftest import kafka, redis, rig

__all__ = ["kafka", "redis", "rig"]
