"""Targets, noise, paths and dots as pure NumPy, and their drawing."""
