"""Scoring: Fisher's test, verdicts, corrections and correlation measures."""
