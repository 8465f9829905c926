"""What tracking shows with no model of the observer. Nothing here starts JAX."""
