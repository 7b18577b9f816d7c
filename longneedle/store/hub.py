"""The Hugging Face Hub: one revision's files, and its client's errors as one line each."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from longneedle.core.errors import LongneedleError, brief, http_status

VERSION = r"(?:0|[1-9][0-9]*)(?:\.(?:0|[1-9][0-9]*)){2}"
_LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a token that has write access."


def write_token(token: str | None) -> str:
    from huggingface_hub import get_token

    if not (token := token or get_token()):
        raise LongneedleError(f"There is no Hugging Face token. {_LOG_IN}")
    return token


@contextlib.contextmanager
def hub_errors(repository: str, writing: bool = False) -> Iterator[None]:
    try:
        yield
    except LongneedleError:
        raise
    except Exception as error:  # The Hub client's errors share no base class across versions.
        status = http_status(error)
        said = " ".join(str(getattr(error, "server_message", None) or "").split())[:400].rstrip(".")
        said = f": {said}" * bool(said)
        if writing and status in (401, 403) and not re.search("quota|storage|limit", said, re.I):
            message = f"The Hub refuses this token for {repository} ({status}){said}. {_LOG_IN}"
        elif writing and status in (400, 402, 403, 413, 422, 507):
            message = f"The Hub refuses the push to {repository} ({status}){said}. Mend that first."
        elif writing and not status and isinstance(error, ValueError):  # The card was refused.
            reason = " ".join(str(error).split())[:400].rstrip(".")
            message = f"The Hub refuses the push to {repository}: {reason}. Mend that first."
        elif not writing and status in (401, 403, 404):
            message = (
                f"{repository} is no local folder, and the Hub has no such dataset or version "
                f"that you may read ({status}). Check the name, or log in with `hf auth login`."
            )
        else:
            reason = f"it answered {status}{said}" if status else brief(error.__cause__ or error)
            state = "The last release is whole" if writing else "No local folder has that name"
            message = f"The Hub failed for {repository}: {reason}. {state}. Try again."
        raise LongneedleError(message) from None


class HubFiles:
    """A dataset repository at one commit, so that a release cannot change under the reader."""

    def __init__(self, repository: str, revision: str | None, token: str | None = None) -> None:
        from huggingface_hub import HfApi

        self.repository, self._token = repository, token
        self._label = f"{repository}@{revision}" if revision else repository
        if revision and re.fullmatch(VERSION, revision):
            revision = f"v{revision}"
        info = HfApi(token=token).dataset_info(
            repository, revision=revision, files_metadata=True, timeout=30
        )
        self.commit, self.private = info.sha, bool(info.private)
        self.listing: dict[str, Any] = {file.rfilename: file for file in info.siblings or []}

    def __str__(self) -> str:
        return self._label

    def size(self, name: str) -> int | None:
        return self.listing[name].size if name in self.listing else None

    def _download(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        with hub_errors(self._label):
            path = hf_hub_download(
                self.repository, name, repo_type="dataset", revision=self.commit, token=self._token
            )
        return Path(path)

    def open(self, name: str) -> Any:
        return self._download(name).open("rb")

    def read(self, name: str) -> bytes | None:
        return self._download(name).read_bytes() if name in self.listing else None
