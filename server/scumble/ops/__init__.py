"""Image and tensor operations. This file imports nothing, so that the numpy-only modules load no torch."""
