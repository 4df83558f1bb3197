"""The tools and actions that a config declares."""
