"""The box on another machine, reached through Ray. Nothing here imports Ray until a cluster is used."""
