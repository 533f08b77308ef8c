"""A `command` agent. It knows the upstream commit, and of cockpit's rules only what its prompt says."""
