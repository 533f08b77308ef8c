"""Getting a project ready: `init`, `doctor` and the system service."""
