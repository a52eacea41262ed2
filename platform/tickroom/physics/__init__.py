"""Collision: shapes, the scene, queries and the movers.

The modules here are kernels, but for `bvh` and `scenery`, which lay a level out at build time. The packages `rigid` and
`soft` add rigid bodies, ropes and cloth.
"""
