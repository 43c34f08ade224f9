"""One state of the store, as the names and datasets that questions are put to."""
