"""The players' body: it idles, walks and runs by speed, waves with one arm, and leans into turns."""

from tickroom import Box, Look, Vec3
from tickroom.animation import Animated, Animator, BlendTree, Hitbox, Limb, Mask, Play, Region, Transition
from tickroom.math import cos, sin

BODY = Region(
    {
        "moving": Play(BlendTree("speed", {0: "idle", 2: "walk", 5: "run"}, smoothing=0.25), crossfade=0.1),
        "airborne": Play("jump"),
    },
    [Transition("moving", "airborne", unless="grounded"), Transition("airborne", "moving", when="grounded")],
)
ARM = Region(
    {"free": Play(), "waving": Play("wave", loop=False, layer="arm", mask=Mask(include="arm.R"))},
    [Transition("free", "waving", on="wave"), Transition("waving", "free", at_end=True)],
)
LEAN = BlendTree("drift", {-4: "lean_right", 0: "upright", 4: "lean_left"}, smoothing=0.5)
BALANCE = Region({"leaning": Play(LEAN, layer="lean", blend="additive")})


class Character(Animated):
    look = Look("capsule", size=Vec3(0.7, 0.7, 1.35), model="assets/character.glb")
    animator = Animator(
        {"body": BODY, "arm": ARM, "balance": BALANCE},
        layers=["arm", "lean"],
        hitboxes={
            "head": Hitbox("head", Box(Vec3(0.3, 0.32, 0.33)), at=Vec3(0.0, 0.0, 0.165)),
            "body": Limb("hips", "neck", radius=0.17),
            **{f"arm.{side}": Limb(f"arm.{side}", f"forearm.{side}", radius=0.06) for side in "LR"},
            **{f"forearm.{side}": Limb(f"forearm.{side}", f"hand.{side}", radius=0.06) for side in "LR"},
            **{f"thigh.{side}": Limb(f"thigh.{side}", f"shin.{side}", radius=0.08) for side in "LR"},
            **{f"shin.{side}": Limb(f"shin.{side}", f"foot.{side}", radius=0.08) for side in "LR"},
        },
    )

    @property
    def speed(self) -> float:
        return Vec3(self.vel.x, self.vel.y, 0.0).length()

    @property
    def drift(self) -> float:
        """How fast it moves to its own left, as it does while it turns that way."""
        return self.vel.y * cos(self.heading) - self.vel.x * sin(self.heading)
