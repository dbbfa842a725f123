"""Stylizing many files in resumable batches. See docs/batch.md."""
