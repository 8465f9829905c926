"""Simulated people, and their recordings."""
