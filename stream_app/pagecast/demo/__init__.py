"""A simulated news site, through the real engine."""
