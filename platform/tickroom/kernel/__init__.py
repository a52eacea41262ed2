"""A small, statically typed subset of Python. `compiler` turns it into WebAssembly, and `runtime` runs that."""
