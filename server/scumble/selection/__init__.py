"""Object selection with Segment Anything. Stylizing with a mask never imports this package."""
