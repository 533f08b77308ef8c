"""The stages of a task that need an agent."""
