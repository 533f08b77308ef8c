"""`cockpit.toml`, and the one reader for every file that people or agents write."""
