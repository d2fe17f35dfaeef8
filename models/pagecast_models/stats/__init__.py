"""What was observed of a site. Every model reads these counts."""
