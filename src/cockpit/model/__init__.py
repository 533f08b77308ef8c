"""Typed records, in the words of the manual."""
