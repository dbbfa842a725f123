"""Training scripts for the shipped models, and the generators of the built-in styles."""
