"""What outlives the process: the audit trail and the action ledger."""
