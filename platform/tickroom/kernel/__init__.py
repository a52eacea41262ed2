"""A small, statically typed subset of Python, compiled to WebAssembly. Only `runtime` imports wasmtime."""
