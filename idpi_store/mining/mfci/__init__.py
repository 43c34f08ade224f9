"""The MFCI paper: upper bounds, correlated pairs and the FCV enumeration tree."""
