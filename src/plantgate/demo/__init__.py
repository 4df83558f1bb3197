"""A sample plant, and the questions that show what Plantgate does with it."""
