"""The engine: no I/O and no clock. Router, then Tracker, then Forecaster."""
