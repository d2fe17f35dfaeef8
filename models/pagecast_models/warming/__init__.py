"""Which pages will be viewed in the next minute, brought up to date every few seconds."""
