"""Ropes and cloth. Importing this loads no engine."""

from tickroom.physics.soft.cloth import Cloth
from tickroom.physics.soft.materials import ClothCollider, Cord, CosmeticCloth, Fabric, Plane
from tickroom.physics.soft.outlines import read_outline
from tickroom.physics.soft.rope import Rope
from tickroom.physics.soft.soft_body import SoftContact

__all__ = ["Cloth", "ClothCollider", "Cord", "CosmeticCloth", "Fabric", "Plane", "Rope", "SoftContact", "read_outline"]
