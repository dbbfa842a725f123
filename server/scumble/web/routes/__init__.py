"""One Flask blueprint per feature."""
