"""The daily page: what it has to say, and how it is written."""
