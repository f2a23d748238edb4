"""The benchmark programs of docs/benchmarks.md. They are not part of the wheel."""
