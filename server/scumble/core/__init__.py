"""Image, array and request types. It imports no torch."""
