"""The model gateway. It runs outside the box, holds the API keys, and sends only the requests that fit the budget."""
