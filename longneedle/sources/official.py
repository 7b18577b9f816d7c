"""Upstream's files at pinned revisions: downloaded once, cached and checksummed."""

import logging
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longneedle.core.errors import LongneedleError, http_status
from longneedle.core.output_files import write_whole
from longneedle.sources.files import cache_folder, file_sha256

log = logging.getLogger("longneedle")

_TIMEOUT_SECONDS = 8


@dataclass(frozen=True)
class Pin:
    """Upstream's files of one repository at one commit.

    Attributes:
        host: "hub" for a dataset there, "github", or "bucket" for Google Cloud Storage.
        repository: The repository or the bucket.
        revision: The commit.
        files: Each file's path, with its SHA-256 if that is known.
        licence: The files' licence.
        credit: Who made them.
        checksums_confirmed: False if the checksums were published for a copy, and not for this
            very revision. A mismatch is then a note, not an error.
    """

    host: str
    repository: str
    revision: str
    files: dict[str, str | None]
    licence: str
    credit: str
    checksums_confirmed: bool = True

    @property
    def label(self) -> str:
        """The repository and the start of its commit."""
        return f"{self.repository}@{self.revision[:12]}"

    def fetch(self, source_name: str) -> list[Path]:
        """Give the files' paths in the cache, downloading those that it lacks.

        Args:
            source_name: The source that an error tells the user to pass instead.
        """
        return [self._fetch_file(file, source_name) for file in self.files]

    def pick(self, paths: Sequence[Path]) -> list[Path]:
        """The pinned files out of a copy of upstream's folder, or all if it lacks one of them."""
        picked = [_namesake(Path(file), paths) for file in self.files]
        if None in picked:
            return list(paths)
        return [path for path in picked if path]

    def _fetch_file(self, file: str, source_name: str) -> Path:
        path = cache_folder() / "official" / self.repository / self.revision / file
        pinned = self.files[file]
        noted = path.with_name(path.name + ".sha256")  # It holds the checksum of the download.
        if path.exists() and noted.exists() and file_sha256(path) == noted.read_text():
            return path
        way_out = f"Get it elsewhere and pass `sources['{source_name}']`."
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            partial = Path(scratch, "download")
            failure = self._download(file, partial)
            if failure:
                raise LongneedleError(
                    f"Could not download {file} of {self.label}: {failure}. {way_out}"
                )
            checksum = file_sha256(partial)
            if pinned and checksum != pinned:
                mismatch = f"{file} of {self.label} has SHA-256 {checksum}, not {pinned}."
                if self.checksums_confirmed:
                    raise LongneedleError(f"{mismatch} {way_out}")
                log.warning(f"{mismatch} That checksum was a copy's; the pinned revision is used.")
            partial.replace(path)
        write_whole(noted, checksum.encode())
        return path

    def _download(self, file: str, path: Path) -> str | None:
        """Save the file, or say why not."""
        if self.host == "github":
            base = os.environ.get("LONGNEEDLE_GITHUB_ENDPOINT", "https://raw.githubusercontent.com")
            return _download(f"{base.rstrip('/')}/{self.repository}/{self.revision}/{file}", path)
        if self.host == "bucket":
            base = os.environ.get("LONGNEEDLE_BUCKET_ENDPOINT", "https://storage.googleapis.com")
            return _download(f"{base.rstrip('/')}/{self.repository}/{file}", path)
        return self._download_from_hub(file, path)

    def _download_from_hub(self, file: str, path: Path) -> str | None:
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

        address: dict[str, Any] = {
            "repo_id": self.repository,
            "filename": file,
            "repo_type": "dataset",
            "revision": self.revision,
            "endpoint": os.environ.get("HF_ENDPOINT", "").rstrip("/") or None,
        }
        try:
            # The download retries an unreachable host for half a minute, and this does not.
            get_hf_file_metadata(hf_hub_url(**address), timeout=_TIMEOUT_SECONDS)
            saved = hf_hub_download(**address, local_dir=path.with_name("hub"))
        except Exception as error:  # The Hub client's errors share no base class across versions.
            status = http_status(error)
            if status in (401, 403):
                return f"the Hub answered {status}; for a gated set, run `hf auth login`"
            if status:
                return f"the Hub answered {status}"
            return "the connection failed"
        Path(saved).replace(path)
        return None


def _namesake(file: Path, paths: Sequence[Path]) -> Path | None:
    """The one path with the file's name. Folders' names decide between several."""
    candidates = list(paths)
    for depth in range(1, len(file.parts) + 1):
        candidates = [path for path in candidates if path.parts[-depth:] == file.parts[-depth:]]
        if len(candidates) == 1:
            return candidates[0]
    return None


def _download(url: str, path: Path) -> str | None:
    """Save `url`, or say why not. There are no retries, so a failure shows in seconds."""
    import requests
    from tqdm import tqdm

    try:
        with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as reply:
            if not reply.ok:
                return f"the server answered {reply.status_code}"
            size = int(reply.headers.get("Content-Length", 0)) or None
            name = url.rpartition("/")[2]
            with (
                path.open("wb") as file,
                tqdm(desc=name, total=size, unit="B", unit_scale=True, delay=1) as progress,
            ):
                for block in reply.iter_content(1 << 20):
                    progress.update(file.write(block))
    except requests.Timeout:
        return "the server did not answer in time"
    except requests.RequestException:
        return "the connection failed"
    return None
