"""Contracts and their acceptance tests, from draft to frozen."""
