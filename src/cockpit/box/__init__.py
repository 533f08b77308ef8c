"""The sandbox in which agents, and any code that they wrote, run."""
