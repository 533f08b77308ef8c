"""One adapter per agent protocol, and the oversight that all of them share."""
