"""One module for each engine, imported on demand."""
