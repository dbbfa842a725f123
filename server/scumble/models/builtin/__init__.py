"""The built-in model: it matches the content's cells to the style's, and paints with the matched pixels."""
