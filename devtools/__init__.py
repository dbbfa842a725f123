"""Inputs, servers and editor harnesses that tests, benchmarks and training share."""
