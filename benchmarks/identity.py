"""A checkpoint's identity, with the checksum of all its weights, beside loading it."""

from pathlib import Path

from benchmarks.models import MODEL
from benchmarks.timing import seconds
from longneedle.models import Transformers


def run(data: Path) -> None:
    model = Transformers(MODEL)  # This pays for the imports, and puts the files in the page cache.
    loading = seconds(lambda: Transformers(MODEL))
    identifying = seconds(lambda: model.identity)
    gigabytes = model.model.get_memory_footprint() / 1e9
    print(f"{gigabytes:.2f} GB load in {loading:.2f} s, and are identified in {identifying:.2f} s")
    print(f"That is {identifying / loading:.2f} × the time of loading")
