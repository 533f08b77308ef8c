"""When loops fire, one fire from start to end, recovery after a crash, clean-up and notifications."""
