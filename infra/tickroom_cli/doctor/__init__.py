"""The checks of `tickroom doctor`. They change nothing, and contact only the Redis and Ray that they are given."""
