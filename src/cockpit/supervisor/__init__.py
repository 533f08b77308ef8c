"""Schedule, leases and recovery."""
