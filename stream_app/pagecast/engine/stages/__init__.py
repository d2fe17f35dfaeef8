"""The three stages: a router, a tracker and a forecaster, and their parts."""
