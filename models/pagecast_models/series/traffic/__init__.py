"""A forecaster of requests, in five-minute steps from any minute. Start at `model.py`."""
