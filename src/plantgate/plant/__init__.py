"""Assets, series, thresholds and incidents, over the user's own mappings."""
