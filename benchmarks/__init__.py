"""Speed and quality benchmarks; see docs/benchmarks.md."""
