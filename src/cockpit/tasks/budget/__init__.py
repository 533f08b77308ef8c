"""What may be spent now, and noticing when spending moves nothing."""
