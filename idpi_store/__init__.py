"""Find the items that really go together in transaction data."""
