"""The searches. They take and return arrays, and know nothing of names, files or SQL."""
