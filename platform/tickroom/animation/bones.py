"""For other systems, which ask for bones between handlers, where no meter runs."""

from tickroom.animation.animated import Animated


def bone_price(entity: Animated, name: str) -> int:
    """What `entity.bone(name)` costs now."""
    return entity._animations.bone_price(entity, name)
