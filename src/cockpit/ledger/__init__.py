"""Storage: one SQLite file, a log per fire, and locks. Processes meet here and nowhere else."""
