"""Keeps malloc from wasting memory."""

import ctypes

_libc = ctypes.CDLL(None)
_trim = getattr(_libc, "malloc_trim", None)  # only glibc has it, and only glibc needs it

_HOLE_SIZES = range(1032, 8, -16)  # glibc keeps a list of free blocks for each
_MOST_HOLES = 5000  # of one size. Another allocator's addresses may never pass the heap's end


def release_freed_memory() -> None:
    """For after a start or a load. malloc would keep what compiling and parsing used, for the life of the process."""
    if _trim:
        _trim(0)


def fill_heap_holes() -> None:
    """For a process that is about to fork. Each hole that a child filled would cost it a copy of a whole page."""
    _libc.sbrk.restype = _libc.malloc.restype = ctypes.c_size_t
    release_freed_memory()
    end = _libc.sbrk(0)
    for size in _HOLE_SIZES:
        for _ in range(_MOST_HOLES):
            if _libc.malloc(size) >= end:
                break
