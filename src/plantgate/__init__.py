"""Plantgate: the one gate between AI assistants and plant data."""
