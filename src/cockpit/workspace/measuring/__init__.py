"""Running checks, steps, metrics and services in a worktree, and reading their reports."""
