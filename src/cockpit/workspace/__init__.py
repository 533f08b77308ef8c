"""The repository and all that runs in it: git, the box, checks and probes."""
