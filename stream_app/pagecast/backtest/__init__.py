"""Replay history through the production engine, and score it beside baselines."""
