"""The questions, menus and prompts that open over a page. Only a key press opens one, never a background update."""
