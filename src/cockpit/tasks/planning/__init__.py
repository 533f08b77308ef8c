"""A contract's way from draft to frozen, with its acceptance tests."""
