"""The exact likelihood of an LQG actor: packed data, gains, filters and a sampler."""
