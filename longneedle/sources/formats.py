"""The text of HTML, PDF and Word files."""

import re
from html.parser import HTMLParser
from pathlib import Path

from longneedle.core.errors import LongneedleError, brief, require

_UNSEEN = {"script", "style", "template", "noscript", "svg"}
_BLOCKS = set("p div h1 h2 h3 h4 h5 h6 title pre table ul ol blockquote section article".split())
_LINES = {"br", "li", "tr", "dt", "dd"}


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._hidden_by: str | None = None
        self._preformatted = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden_by = self._hidden_by or (tag if tag in _UNSEEN else None)
        self._preformatted |= tag == "pre"
        gap = " " if tag in ("td", "th") else ""
        self.pieces.append("\n\n" if tag in _BLOCKS else "\n" if tag in _LINES else gap)

    def handle_endtag(self, tag: str) -> None:
        self._hidden_by = None if tag == self._hidden_by else self._hidden_by
        self._preformatted &= tag != "pre"
        self.pieces.append("\n\n" * (tag in _BLOCKS))

    def handle_data(self, data: str) -> None:
        if not self._hidden_by:
            text = data if self._preformatted else re.sub("[ \t\n]+", " ", data)
            self.pieces.append(text)


def html_text(markup: str) -> str:
    parser = _VisibleText()
    parser.feed(markup)
    parser.close()
    return re.sub(r"\n(?: *\n)+ ?", "\n\n", "".join(parser.pieces))


def office_text(path: Path) -> str:
    is_pdf = path.suffix.lower() == ".pdf"
    library = require("pypdf" if is_pdf else "docx", "documents")
    try:
        if is_pdf:
            return "\n\n".join(page.extract_text() for page in library.PdfReader(path).pages)
        return "\n\n".join(
            "\n".join(" | ".join(cell.text for cell in row.cells) for row in part.rows)
            if hasattr(part, "rows")
            else part.text
            for part in library.Document(str(path)).iter_inner_content()
        )
    except Exception as error:  # Neither library's errors share a base class.
        raise LongneedleError(
            f"Cannot read {path}: {brief(error)}. Save it as text, or take it out."
        ) from None
