"""How a prompt begins, as a short list of checksums. It stands in for the text when sorting."""

import hashlib
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from longneedle.models.base import Request

_LEAST_STEP = 64  # In bytes.
_GROWTH = 1.02
_BYTES_A_PAGE = 4096  # A page takes a model about as long to read as this much text.


def _checkpoints() -> Iterator[int]:
    position = 0
    while position < 2**32:
        position = max(position + _LEAST_STEP, int(position * _GROWTH))
        yield position


# These positions lie 2% apart, so a context of a million tokens has about 400 of them.
CHECKPOINTS = np.array(list(_checkpoints()))


class Beginning(NamedTuple):
    checksums: NDArray[np.uint32]  # Of the context up to each checkpoint. The last is of all of it.
    size: int  # The context's, in bytes.


def beginning_of(request: Request) -> Beginning:
    data = memoryview(_context_bytes(request))
    checksums = []
    checksum = 0
    start = 0
    for stop in CHECKPOINTS[: np.searchsorted(CHECKPOINTS, len(data)) + 1].tolist():
        checksum = zlib.crc32(data[start:stop], checksum)
        checksums.append(checksum)
        start = stop
    return Beginning(np.array(checksums, np.uint32), len(data))


def _context_bytes(request: Request) -> bytes:
    if not request.has_images:
        return request.context.encode()
    # A model can reuse only whole pages, so two pages that differ must differ from their start.
    digests = [hashlib.sha256(page).digest() for page in request.pages]
    pages = [digest * (_BYTES_A_PAGE // len(digest)) for digest in digests]
    preamble = request.text.removesuffix(request.question.strip())
    return b"".join([preamble.encode(), *pages])
