"""Finding users' files and reading them as people really save them."""

import codecs
import glob
import gzip
import hashlib
import logging
import os
import re
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any, BinaryIO

from longneedle.core.errors import LongneedleError, brief, some
from longneedle.core.limits import MAX_SOURCE_BYTES

log = logging.getLogger("longneedle")

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_BINARY_FORMATS = {b"%PDF-": "a PDF", b"PK\x03\x04": "a zip, Word or Excel file"}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")


def cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("LONGNEEDLE_CACHE") or Path(base, "longneedle"))


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stream_sha256(file: BinaryIO) -> str:
    digest = hashlib.sha256()
    while block := file.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return stream_sha256(file)


def find_files(location: str, suffixes: Collection[str]) -> list[Path]:
    """The files at a path, folder, glob or hf:// address. A folder gives those with `suffixes`."""
    if location.startswith("hf://"):
        return _download_from_hub(location, suffixes)
    location = os.path.expanduser(location)
    if os.path.isdir(location):
        return _files_in(Path(location), suffixes)
    if os.path.exists(location):
        return [Path(location)]
    matches = sorted(filter(os.path.isfile, glob.glob(location, recursive=True)))
    if not matches:
        raise LongneedleError(f"No file, folder or glob match at {location!r}. Check the path.")
    return [Path(match) for match in matches]


def _files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    visible = sorted(
        (
            path
            for path in folder.rglob("*")
            if path.is_file()
            and not any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
        ),
        key=Path.as_posix,
    )
    wanted = [path for path in visible if suffix_of(path) in suffixes]
    if not wanted:
        kinds = ", ".join(sorted(filter(None, suffixes)))
        raise LongneedleError(f"{folder} holds no {kinds} file. Name a folder or file that does.")
    if skipped := [path.name for path in visible if suffix_of(path) not in suffixes]:
        log.warning(f"Skipped in {folder}, as files of another kind: {some(skipped)}.")
    return wanted


def _download_from_hub(address: str, suffixes: Collection[str]) -> list[Path]:
    from huggingface_hub import HfFileSystem, hf_hub_download

    try:
        hub = HfFileSystem(skip_instance_cache=True)
        if glob.has_magic(address):
            names = [name for name in hub.glob(address) if hub.isfile(name)]
        elif hub.isdir(address):
            names = [
                name
                for name in hub.find(address)
                if suffix_of(Path(name)) in suffixes
                and Path(name).name != "README.md"
                and not Path(name).name.startswith(".")
            ]
        else:
            names = [address]
        found: list[Any] = [hub.resolve_path(name) for name in sorted(names)]
        paths = [
            hf_hub_download(
                file.repo_id, file.path_in_repo, repo_type=file.repo_type, revision=file.revision
            )
            for file in found
        ]
    except Exception as error:  # The Hub client's errors share no base class across versions.
        raise LongneedleError(
            f"Could not download {address}: {brief(error)}. Check the address and your access, "
            "or download it and give the local path."
        ) from None
    if not paths:
        raise LongneedleError(f"No usable file at {address}. Check the address.")
    return [Path(path) for path in paths]


def read_text(path: Path) -> str:
    """A file's text with plain newlines, whatever its encoding, line endings or gzip wrapper."""
    too_large = LongneedleError(
        f"{path} is over the limit of {MAX_SOURCE_BYTES:,} bytes. Give a part of it."
    )
    try:
        if path.stat().st_size > MAX_SOURCE_BYTES:
            raise too_large
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_SOURCE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or brief(error)
        raise LongneedleError(f"Cannot read {path}: {reason}. Check the path.") from None
    if len(data) > MAX_SOURCE_BYTES:
        raise too_large
    text = _decode(data, path).lstrip("\ufeff").rstrip("\x1a")
    return re.sub("\r\r\n|\r\n?", "\n", text) if "\r" in text else text


def _decode(data: bytes, path: Path) -> str:
    for magic, kind in _BINARY_FORMATS.items():
        if data.startswith(magic):
            raise LongneedleError(f"{path} is {kind}, not text. Save it as UTF-8 text.")
    encoding = _marked_encoding(data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            raise LongneedleError(
                f"{path} is binary, or damaged {encoding} (byte {error.start:,}). "
                "Save it again as UTF-8 text."
            ) from None
        text = _decode_legacy(data, path)
    if "\x00" in text or len(_CONTROL.findall(text, 0, 10_000)) > min(len(text), 10_000) / 20:
        raise _binary(path)
    return text


def _binary(path: Path) -> LongneedleError:
    return LongneedleError(
        f"{path} is binary, not text: it holds NUL or control bytes. Give a UTF-8 text file."
    )


def _marked_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero halves of its ASCII characters.
    even, odd = data[0:4000:2].count(0), data[1:4000:2].count(0)
    if max(even, odd) > max(10 * min(even, odd), len(data[:4000]) / 10):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _decode_legacy(data: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    if b"\x00" in data:
        raise _binary(path)
    runs = re.findall(b"[\x80-\xff]+", data)
    if sum(_is_utf8(run) for run in runs) > len(runs) / 2:
        raise LongneedleError(f"{path} is UTF-8 with damaged bytes. Save it again as UTF-8.")
    # Western text has lone accented letters; other scripts have long runs of high bytes.
    if sum(map(len, runs)) < 1.5 * len(runs) and not re.search(b"[\x81\x8d\x8f\x90\x9d]", data):
        encoding = "cp1252"
    elif guess := from_bytes(data, cp_isolation=["gb18030", "big5", "cp932", "cp1251"]).best():
        encoding = guess.encoding
    else:
        raise _binary(path)
    log.warning(f"{path} is not UTF-8; read as {encoding}. Save it as UTF-8 if that is wrong.")
    return data.decode(encoding)


def _is_utf8(data: bytes) -> bool:
    return "\ufffd" not in data.decode(errors="replace")
