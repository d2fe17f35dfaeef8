"""Lines of logs, tables and feeds, turned into batches of events.

The ways in are `files.history` (finite files), `files.follow` (growing files), `records` (Kafka and
HTTP) and `feeds` (RSS, Atom and sitemaps). All lines go through `reader`, which takes off wrappers,
cuts a line into fields (`formats`) and decides what kind of request it is (`classify`).
"""
