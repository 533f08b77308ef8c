"""The widgets from which pages are made."""
