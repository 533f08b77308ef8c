"""GitHub's REST API, through the operator's own `gh` and its login."""
