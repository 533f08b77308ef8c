"""Other tools' backlogs. Each tool has a module that reads its files, and `formats.py` tells them apart."""
