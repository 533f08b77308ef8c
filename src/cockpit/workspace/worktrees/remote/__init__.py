"""Worktrees on a worker. `mirror` and `hosting` run there, and the rest at home."""
