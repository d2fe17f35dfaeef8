"""What `pagecast forecast` prints: the coming minutes, hours and week, from a history."""
