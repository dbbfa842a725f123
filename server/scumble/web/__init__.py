"""The HTTP interface: see docs/http.md."""
