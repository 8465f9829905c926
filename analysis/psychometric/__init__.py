"""Forced-choice thresholds, by psignifit."""
