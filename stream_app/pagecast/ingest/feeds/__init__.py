"""Uploads from RSS, Atom and sitemaps."""
