"""The gate, and moving the trunk once it is open."""
