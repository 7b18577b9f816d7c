"""The code blocks of a Markdown page, and a way to run them as a reader would."""

import doctest
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from helpers import HUNG_SECONDS
from jupyter_client.manager import start_new_kernel
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]


class Block(NamedTuple):
    language: str
    code: str
    output: str | None  # This is the `text` block right below it, if there is one.


def blocks_of(page):
    tokens = MarkdownIt().parse((ROOT / page).read_text(encoding="utf-8"))
    blocks = []
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        if token.type == "fence" and token.info != "text":
            output = None
            if following is not None and following.info == "text":
                output = following.content
            blocks.append(Block(token.info, token.content, output))
    return blocks


def is_as_shown(printed, shown):
    """`...` in the page stands for any text."""
    options = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(shown or "", printed, options)


class Reader:
    """A shell and one Python session, in a folder. Python alone gets `python_environment`."""

    def __init__(self, folder, python_environment):
        self.folder = folder
        self.environment = os.environ | python_environment
        self.kernel = None

    def run(self, block):
        """What the block prints to stdout."""
        return {"sh": self._shell, "python": self._python}[block.language](block.code)

    def close(self):
        if self.kernel:
            self.client.stop_channels()
            self.kernel.shutdown_kernel(now=True)

    def _shell(self, code):
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
        done = subprocess.run(
            ["bash", "-e", "-c", code],
            cwd=self.folder,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
            timeout=HUNG_SECONDS,
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"
        return done.stdout

    def _python(self, code):
        if self.kernel is None:
            self.kernel, self.client = start_new_kernel(
                HUNG_SECONDS, cwd=str(self.folder), env=self.environment
            )
        messages = []
        reply = self.client.execute_interactive(
            code, output_hook=messages.append, timeout=HUNG_SECONDS
        )
        assert reply["content"]["status"] == "ok", f"{code}\n{reply['content']['evalue']}"
        contents = [message["content"] for message in messages]
        return "".join(part["text"] for part in contents if part.get("name") == "stdout")
