"""When alerts fire and resolve. `rules.py` is the table of rules; `pagecast.alerts` delivers."""
