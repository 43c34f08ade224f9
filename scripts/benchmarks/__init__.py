"""Times idpi_store beside its peers in one run, and fails if their answers differ."""
