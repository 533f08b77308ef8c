"""The digest, a daily summary for the operator: `contents` gathers it and `page` formats it."""
