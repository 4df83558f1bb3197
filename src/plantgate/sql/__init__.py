"""Parse, check, rewrite and emit SQL. No I/O."""
