"""Style models. `protocol` is their interface, and `registry` loads them."""
