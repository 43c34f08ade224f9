"""Groups: the families of items, each with a core from the FCV tree."""
