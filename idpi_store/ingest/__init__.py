"""Adding and dropping transactions. It reports what changed, and knows of no saved work."""
