"""The engine on Kafka and Redis. The commit protocol is in `task`."""
