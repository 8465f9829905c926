"""What people have in common: a hierarchical model of their estimates, and reliability."""
