"""From a `StylizeRequest` to result layers and output files."""
