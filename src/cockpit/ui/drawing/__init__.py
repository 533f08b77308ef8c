"""Turns records into styled lines. Nothing here is a widget or knows the app."""
