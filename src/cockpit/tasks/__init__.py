"""The work on tasks that the operator, recovery and the loops share: state changes, decisions, candidates, landing."""
