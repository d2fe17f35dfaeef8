"""Durable state: a snapshot and a journal for each unit, in SQLite or Redis."""
