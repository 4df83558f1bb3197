"""A gate on a config written by the test."""
