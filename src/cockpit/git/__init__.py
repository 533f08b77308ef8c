"""Every call of git, and what can be worked out from commits alone."""
