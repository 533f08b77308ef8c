"""The remote and GitHub. With `land = "local"`, almost none of this package is imported."""
