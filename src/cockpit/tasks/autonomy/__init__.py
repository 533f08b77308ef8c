"""Levels, layers, proofs and milestones: how much goes on without the operator."""
