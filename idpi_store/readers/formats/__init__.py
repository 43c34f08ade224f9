"""A source of any kind to one stream of tables, or of baskets if it can hold nothing else."""
