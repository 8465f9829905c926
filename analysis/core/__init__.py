"""What every analysis shares: data, estimates, findings, jobs and their store."""
