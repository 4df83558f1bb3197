"""What a caller can ask for: built-in, named and Python tools, resources and prompts."""
