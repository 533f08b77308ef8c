"""The pages. The one called `inbox` is the class `Inbox` in inbox.py, imported when it is first shown."""
