"""Commits that have landed: their receipts, and what has become of them."""
