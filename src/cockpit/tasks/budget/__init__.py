"""Limits on spending, and noticing when the loops spend without making progress."""
