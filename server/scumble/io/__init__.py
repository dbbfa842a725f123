"""Image files, named styles and the wire format. It imports no torch."""
