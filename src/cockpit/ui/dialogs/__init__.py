"""What opens over a page: questions, menus and prompts. Only a key opens one; news never does."""
