"""What shortcuts score on each suite's built-in rows: percent, with chance in brackets."""

import tempfile
from pathlib import Path
from typing import Any

import longneedle

_SHOWN = (
    "odd_sentence",
    "new_phrases",
    "shared_words",
    "any_needle",
    "lone_name",
    "start_only",
    "commonest_answer",
    "echo",
)


def _cases(data: Path) -> list[tuple[str, str, dict[str, Any]]]:
    grid = {"lengths": "32k"}
    talk = {"sources": {"conversations": data / "locomo/locomo10.json"}, "samples": 10}
    return [
        ("needlebench_v2", "single_en_32k", grid | {"generator_version": 1}),
        ("needlebench_v2", "single_en_32k", grid),
        ("needlebench_v2", "single_zh_32k", grid),
        ("needlebench_v2", "multi_retrieval_en_32k", grid),
        ("needlebench_v2", "multi_reasoning_en_32k", grid | {"samples": 3}),
        ("needlebench_v2", "atc_16", {}),
        *(
            ("ruler", f"{task}_32k", {"samples": 100})
            for task in (
                "niah_single_1",
                "niah_single_2",
                "niah_multikey_1",
                "niah_multikey_2",
                "vt",
            )
        ),
        ("nolima", "main_32k", {"haystacks": 1, "generator_version": 1}),
        ("nolima", "main_32k", {"haystacks": 1}),
        ("locomo", "all", talk),
        ("mrcr", "4needle_32k", {}),
        ("vtcbench", "retrieval_4k", {"samples": 1}),
        ("vtcbench", "reasoning_4k", {"depths": "10,50,90"}),
    ]


def run(data: Path) -> None:
    print("| config |", " | ".join(f"`{name}`" for name in _SHOWN), "|")
    print("|---" * (len(_SHOWN) + 1) + "|")
    for suite, config, options in _cases(data):
        with tempfile.TemporaryDirectory() as out:
            longneedle.build(suite, config, out=out, **options)
            found = longneedle.audit(out)["configs"][config]["shortcuts"]
        cells = (f"{100 * found[n]['score']:.0f} ({100 * found[n]['chance']:.0f})" for n in _SHOWN)
        old = ", version 1" * ("generator_version" in options)
        print(f"| {suite} `{config}`{old} |", " | ".join(cells), "|", flush=True)
