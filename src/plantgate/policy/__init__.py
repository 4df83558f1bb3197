"""What a caller may see and do. Pure."""
