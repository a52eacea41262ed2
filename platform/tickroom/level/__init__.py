"""Bakes a glTF level into a collision mesh and named spots. Builds do this once; rooms never parse glTF."""

from tickroom.level.baking import BakedLevel, bake

__all__ = ["BakedLevel", "bake"]
