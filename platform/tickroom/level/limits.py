"""What a level may hold. Each limit is checked before the work that it bounds."""

from tickroom.errors import BuildError

MAX_TRIANGLES = 1_000_000
MAX_NODES = 50_000
MAX_PRIMITIVES = 50_000
MAX_FILE_BYTES = 256 << 20  # the model and its buffers together
MAX_JSON_BYTES = 64 << 20
MAX_DECODED_BYTES = 512 << 20  # compression, or accessors that share bytes, can make a small file stand for a lot
MAX_COORDINATE_M = 100_000.0


def too_large(found: str, limit: str, advice: str) -> BuildError:
    return BuildError(f"It has {found}, and the limit is {limit}: {advice}.", code="level_too_large")


def check_triangles(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise too_large(f"at least {count:,} solid triangles", f"{MAX_TRIANGLES:,}", "mark detail as visual only")
