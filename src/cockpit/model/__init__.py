"""The typed records that all packages share, named as in the manual."""
