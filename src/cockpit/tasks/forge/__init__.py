"""Work with the remote and GitHub. With `land = "local"` none of it is imported."""
