"""The one place where SQL becomes a governed query and runs."""
