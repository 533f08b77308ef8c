"""The landing strategies that send a commit to the remote: a direct push, or a pull request."""
