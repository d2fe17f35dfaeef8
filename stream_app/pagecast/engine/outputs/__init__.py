"""What is made of closed windows: forecasts, scores and lists, as records."""
