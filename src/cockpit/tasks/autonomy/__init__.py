"""Autonomy: how much cockpit may approve without the operator."""
