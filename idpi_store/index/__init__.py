"""Counting: the MEIT, the covers made from it, the Query-Tree and pair counts."""
