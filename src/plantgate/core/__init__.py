"""The words that every layer shares: errors, callers, queries, answers."""
