"""A source of any kind to one stream of cells, as numbers beside the distinct texts."""
