"""The parts of `bench/replay.py`. Those in `agent/` run inside cockpit's box."""
