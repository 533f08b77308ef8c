"""One repository with its config and state, its worktrees, and the checks that run in them."""
