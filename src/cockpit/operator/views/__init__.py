"""What a person can see. Nothing here changes a task."""
