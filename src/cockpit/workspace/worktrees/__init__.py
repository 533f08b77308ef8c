"""Throw-away checkouts: making them, what their box may see, and taking edits out of them."""
