"""Event time: which events and timestamps are believed, and how far each stream has come."""
