"""Run coding agents in standing loops: bounded, measured, and never their own judge."""
