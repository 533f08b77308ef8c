"""What a hub does for its projects, and a lone project for itself."""
