"""Changes to the plant: preview, approve, recheck, run once."""
