"""Delivery of alerts. The engine decides when they fire."""
