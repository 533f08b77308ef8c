"""What the operator, recovery and the loops share: state moves, decisions, candidates, landing."""
