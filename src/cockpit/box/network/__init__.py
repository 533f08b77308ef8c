"""A worktree's own network, and the proxy that is its only way out."""
