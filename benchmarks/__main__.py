import argparse
import importlib
import logging
import os
import platform
from pathlib import Path

SECTIONS = (
    "building",
    "scaling",
    "sizes",
    "metrics",
    "mrcr_filter",
    "drawing",
    "ocr",
    "shortcuts",
    "report",
    "probe",
    "tokenizers",
    "verifying",
    "identity",
    "models",
    "reuse",
)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the figures that the manual gives.")
    parser.add_argument("sections", nargs="*", help=f"default: all of {', '.join(SECTIONS)}")
    parser.add_argument(
        "--data",
        type=Path,
        default=Path("../shared/upstream"),
        help="a folder with essays/, books/, qa/, nolima/ and locomo/",
    )
    args = parser.parse_args()
    if strange := set(args.sections) - set(SECTIONS):
        parser.error(f"no section {strange.pop()}; choose from {', '.join(SECTIONS)}")
    if not (args.data / "essays").is_dir():
        parser.error(f"{args.data} has no essays/ folder; give --data")
    logging.getLogger("longneedle").setLevel(logging.ERROR)
    os.environ["TQDM_DISABLE"] = "1"
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    for section in args.sections or SECTIONS:
        module = importlib.import_module(f"benchmarks.{section}")
        print(f"\n## {section}: {module.__doc__}\n", flush=True)
        module.run(args.data)


main()
