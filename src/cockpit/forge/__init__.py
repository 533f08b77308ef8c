"""The remote and GitHub. With `land = "local"`, next to nothing of it is imported."""
