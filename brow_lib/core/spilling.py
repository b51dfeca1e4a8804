"""Arrays of hours of frames, kept in a temporary file so that only the part in use takes memory."""

import mmap
from tempfile import TemporaryFile

import numpy as np

_HELD_BYTES = 30_000_000  # a smaller array stays in memory: half an hour of our tracker's columns


def empty_rows(count: int, columns: int) -> np.ndarray:
    """Like `np.empty`, in single precision. A large one lies column by column, so that one can be read alone."""
    if 4 * count * columns <= _HELD_BYTES:
        return np.empty((count, columns), np.float32)
    with TemporaryFile() as file:
        for _ in range(columns):
            file.write(bytes(4 * count))  # a full disk is an error here, and would be a crash later
        file.flush()
        return np.ndarray((count, columns), np.float32, mmap.mmap(file.fileno(), 0), order="F")


def release(array: np.ndarray) -> None:
    """Give back the memory of a view of such an array. Its values are read from the file again when they are used."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and hasattr(owner, "madvise"):  # Windows takes it back by itself
        owner.madvise(mmap.MADV_DONTNEED)
