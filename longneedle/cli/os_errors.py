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
    """`out` is where the command writes, if anywhere. A failed write names no file itself."""
    if error.errno in _NO_ROOM:
        place = error.filename or f"{out or 'the output'} or the temporary folder"
        return (
            f"{_NO_ROOM[error.errno]}, so writing to {place} failed. Make room, and repeat the "
            "command: what was finished is kept. Temporary files go to "
            f"{tempfile.tempdir or 'TMPDIR'}; set TMPDIR to move them."
        )
    if error.errno in _NO_ACCESS and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Get access, or give another path."
    if error.strerror and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Check the path."
    return f"{brief(error)}."
