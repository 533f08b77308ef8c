"""What several projects share: membership, a daily cost limit, exported files, findings and the agents' memory file."""
