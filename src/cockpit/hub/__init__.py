"""What several projects share: membership, a ceiling, the export, the drop and the memory."""
