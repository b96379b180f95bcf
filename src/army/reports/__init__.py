"""What the ledger adds up to: costs, search, the briefing and the report."""
