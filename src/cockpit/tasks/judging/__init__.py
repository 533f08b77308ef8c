"""Candidates, and the evidence that cockpit gathers about them."""
