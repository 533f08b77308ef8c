"""Storage: one SQLite file, a log per fire, and locks. cockpit's processes communicate only through these."""
