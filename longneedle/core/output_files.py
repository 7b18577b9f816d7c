"""Writing outputs, so that each file appears whole and none replaces a file of the user's."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from longneedle.core.errors import LongneedleError, some
from longneedle.core.hashing import sha256

_CHECKSUMS = ".longneedle.sha256"  # Those of the files that we wrote into a folder, one a line.


def write_whole(path: Path, data: bytes) -> None:
    """If writing fails, as on a full disk, the file stays as it was."""
    target = path.resolve()
    with _scratch_in(target.parent) as scratch:
        partial = scratch / target.name
        with partial.open("wb") as file:
            file.write(data)
        _replace(target, partial)


@contextlib.contextmanager
def output_folder(folder: Path) -> Iterator[Path]:
    """A scratch folder to fill. Its files then move into `folder`, which may hold others.

    Raises:
        LongneedleError: If one would replace a file that we did not write, or that was edited.
    """
    with _scratch_in(folder) as scratch:
        yield scratch
        new = {file.name: sha256(file.read_bytes()) for file in scratch.iterdir()}
        ours = {*_recorded_checksums(folder), *new.values()}
        foreign = sorted(name for name in new if _is_foreign(folder / name, ours))
        if foreign:
            raise LongneedleError(
                f"{folder} holds {some(foreign)}, which longneedle has no record of writing. "
                "Move them away, or name another folder."
            )
        write_whole(folder / _CHECKSUMS, "\n".join(sorted(ours)).encode())
        for name in new:
            _replace(folder / name, scratch / name)


@contextlib.contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """It is on the target's disk, where a rename is one step."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".longneedle-") as scratch:
        yield Path(scratch)


def _replace(target: Path, partial: Path) -> None:
    if target.exists():
        shutil.copymode(target, partial)  # A file that was made private stays so.
    partial.replace(target)


def _recorded_checksums(folder: Path) -> list[str]:
    record = folder / _CHECKSUMS
    return record.read_text(errors="replace").split() if record.exists() else []


def _is_foreign(path: Path, our_checksums: set[str]) -> bool:
    if not path.exists():
        return False
    return not path.is_file() or sha256(path.read_bytes()) not in our_checksums
