"""Logs, metrics and traces, all fed by one set of events."""
