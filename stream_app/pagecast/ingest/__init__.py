"""Lines of logs, tables and feeds, turned into batches of events.

The ways in are `history` (finite files), `follow` (growing files), `records` (Kafka and HTTP) and
`feeds` (RSS, Atom and sitemaps). `native` writes events out again.
"""
