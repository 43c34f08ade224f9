"""Questions that never write: checks, searches and listings."""
