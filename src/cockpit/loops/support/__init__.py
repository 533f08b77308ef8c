"""What the loops share: the running fire, an agent's run, and its prompt."""
