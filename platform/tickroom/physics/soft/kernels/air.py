"""What the air does to cloth."""

from __future__ import annotations

from math import sqrt

from tickroom.math import sin
from tickroom.physics.soft.kernels.workspace import Thing, Workspace
from tickroom.vec import Vec3

SKIN_DRAG = 0.1  # of the drag square to the cloth; without any, a flag does not stream
RIPPLE_RADIANS_PER_S = 9.0
RIPPLE_RADIANS_DOWN = 8.0
RIPPLE_RADIANS_ACROSS = 5.0
MAX_FLUTTER_M_PER_S2 = 100.0  # it grows with speed and adds to it, which must not run away


def blown(air: Vec3, normal: Vec3, drag: float) -> Vec3:
    """Drag grows with the square of the air's speed. It is implicit, so it never overshoots the wind."""
    strength = drag * sqrt(air.dot(air))
    felt = normal * (air.dot(normal) * (1.0 - SKIN_DRAG)) + air * SKIN_DRAG
    return felt * (strength / (1.0 + strength))


def find_normals(space: Workspace, cloth: Thing) -> None:
    particles, cols = space.particles, cloth.cols
    for row in range(cloth.rows):
        up, down = cols if row > 0 else 0, cols if row < cloth.rows - 1 else 0
        for col in range(cols):
            index = cloth.particles.first + row * cols + col
            across = particles[index + int(col < cols - 1)].pos - particles[index - int(col > 0)].pos
            along = particles[index + down].pos - particles[index - up].pos
            particles[index].normal = along.cross(across).normalized()


def flutter(space: Workspace, cloth: Thing) -> None:
    """Stands in for turbulence, with ripples that run down and across it. Even wind would leave it flat as a board."""
    strength, phase = cloth.material.flutter * cloth.material.drag, RIPPLE_RADIANS_PER_S * space.clock_s
    for row in range(cloth.rows):
        for col in range(cloth.cols):
            particle = space.particles[cloth.particles.first + row * cloth.cols + col]
            air = cloth.wind - particle.vel
            ripple = sin(RIPPLE_RADIANS_DOWN * row / cloth.rows + RIPPLE_RADIANS_ACROSS * col / cloth.cols - phase)
            particle.acceleration += particle.normal * (ripple * min(strength * air.dot(air), MAX_FLUTTER_M_PER_S2))
