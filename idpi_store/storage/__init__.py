"""All SQL. It takes and returns arrays and plain values."""
