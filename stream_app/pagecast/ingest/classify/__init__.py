"""What a request is: a view or noise, of which page, by which visitor."""
