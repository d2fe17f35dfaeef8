"""Act on warm records: fetch pages into a cache, or hand them to browsers."""
