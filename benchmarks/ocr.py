"""Tesseract reads needles inside their recorded boxes, on 100 Wild rows at 16 px or more."""

import io
import os
import shutil
import subprocess
from itertools import islice
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

import longneedle

_ROWS = 100


def _read(page: Any, box: dict[str, int]) -> str:
    crop = page.crop((box["left"], box["top"], box["right"], box["bottom"]))
    # Tesseract is made for scans: it wants larger letters and a border.
    crop = crop.resize((3 * crop.width, 3 * crop.height), Image.Resampling.LANCZOS)
    ImageOps.expand(crop, 20, "white").save(image := io.BytesIO(), "PNG")
    command = ["tesseract", "-", "-", "--psm", "7"]
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    done = subprocess.run(command, input=image.getvalue(), capture_output=True, env=environment)
    return done.stdout.decode()


def run(data: Path) -> None:
    if not shutil.which("tesseract"):
        raise SystemExit("This needs `tesseract` on the PATH.")
    options: dict[str, Any] = {"split": "Retrieval", "sources": {"essays": data / "essays"}}
    rows = longneedle.generate("vtcbench_wild", "default", streaming=True, **options)
    read = 0
    for row in islice((row for row in rows if row["style"]["font_size"] >= 16), _ROWS):
        value = row["answers"][0]
        needle = next(needle for needle in row["needles"] if value in needle["text"])
        text = "".join(_read(row["images"][box["page"]], box) for box in needle["boxes"])
        if value in text:
            read += 1
        else:
            print(f"missed {value} in {row['id']}: {text.strip()!r}")
    print(f"the value was read in {read} of {_ROWS} rows")
