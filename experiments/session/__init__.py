"""A whole session: the checks before it, the order of trials, and resuming."""
