"""The landing strategies that go beyond this machine."""
