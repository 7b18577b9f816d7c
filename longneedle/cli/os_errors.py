"""An error of the operating system, with its cause and its fix in plain words."""

import errno
import tempfile

from longneedle.core.errors import brief

_NO_ROOM = {
    errno.ENOSPC: "The disk is full",
    errno.EDQUOT: "Your disk quota is used up",
    errno.EFBIG: "A file reached the size limit of this disk or account (see `ulimit -f`)",
}
_NO_ACCESS = (errno.EACCES, errno.EPERM, errno.EROFS)


def describe_os_error(error: OSError, out: object) -> str:
    """`out` is where the command writes, if anywhere."""
    if error.errno in _NO_ROOM:
        return _describe_no_room(_NO_ROOM[error.errno], error.filename, out)
    if error.errno in _NO_ACCESS and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Get access, or give another path."
    if error.strerror and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Check the path."
    return f"{brief(error)}."


def _describe_no_room(cause: str, filename: object, out: object) -> str:
    """A failed write to an open file has no `filename`, so both likely places are named."""
    output = out or "the output"
    place = filename or f"{output} or the temporary folder"
    temporary_folder = tempfile.tempdir or "TMPDIR"
    return (
        f"{cause}, so writing to {place} failed. Make room, and repeat the command: what was "
        f"finished is kept. Temporary files go to {temporary_folder}; set TMPDIR to move them."
    )
