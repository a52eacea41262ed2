"""Collision: shapes, the scene, queries and the character mover. All but `bvh` and `scenery` are kernels."""
