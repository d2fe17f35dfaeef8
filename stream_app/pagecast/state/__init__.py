"""Durable state: a snapshot and a journal for each task, in SQLite or Redis."""
