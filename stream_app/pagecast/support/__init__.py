"""Plumbing that knows nothing of websites."""
