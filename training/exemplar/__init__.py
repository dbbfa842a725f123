"""Training of the built-in style model."""
