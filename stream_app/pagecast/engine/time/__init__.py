"""Event time: which timestamps are believed, and how far each stream has come."""
