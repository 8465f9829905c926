"""Simulations before data collection: what can be recovered, and how long to test."""
