"""The notebooks run, and give their saved outputs. Running this file saves new ones."""

import tempfile
from pathlib import Path

import nbformat
import pytest
from helpers import HUNG_SECONDS, SMOLLM, tokenizer_or_skip
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


def executed(path, folder):
    """The notebook with new outputs, but for notes and progress bars, which hold local paths."""
    notebook = nbformat.read(path, as_version=4)
    resources = {"metadata": {"path": folder}}
    options = {"record_timing": False, "coalesce_streams": True}
    NotebookClient(notebook, timeout=HUNG_SECONDS, resources=resources, **options).execute()
    for cell in code_cells(notebook):
        cell.outputs = [output for output in cell.outputs if is_a_result(output)]
        for output in cell.outputs:
            if "image/jpeg" in output.get("data", {}):
                output.data.pop("image/png", None)  # It is the same picture, and far larger.
    notebook.metadata.pop("widgets", None)
    return notebook


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def is_a_result(output):
    return output.output_type == "execute_result" or output.get("name") == "stdout"


def printed(cell):
    texts = [output.get("text") or output.data["text/plain"] for output in cell.outputs]
    return "".join(texts)


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_notebook_gives_its_saved_outputs(path, tmp_path):
    if SMOLLM in path.read_text(encoding="utf-8"):
        tokenizer_or_skip(SMOLLM)
    saved = code_cells(nbformat.read(path, as_version=4))
    assert saved[-1].outputs
    assert list(map(printed, code_cells(executed(path, tmp_path)))) == list(map(printed, saved))


if __name__ == "__main__":
    import conftest  # noqa: F401  It gives the notebooks the caches that the tests have.

    for path in NOTEBOOKS:
        with tempfile.TemporaryDirectory() as folder:
            nbformat.write(executed(path, folder), path)
