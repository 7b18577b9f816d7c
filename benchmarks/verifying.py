"""`verify` on 100 rows of 128k tokens, against encoding them and nothing else."""

import tempfile
from pathlib import Path

import longneedle
from benchmarks.timing import seconds
from longneedle.store.reading import StoredDataset
from longneedle.text.tokenizer_loading import load_tokenizer


def run(data: Path) -> None:
    config, count = "niah_single_2_128k", load_tokenizer("o200k_base").count_messages
    with tempfile.TemporaryDirectory() as out:
        longneedle.build(
            "ruler", config, out=out, samples=100, sources={"haystack": data / "essays"}
        )
        chats = [row.messages for row in StoredDataset(out).rows(config)]
        bare = seconds(lambda: sum(map(count, chats)), 2)
        one = seconds(lambda: longneedle.verify(out, workers=1), 2)
        two = seconds(lambda: longneedle.verify(out, workers=2), 2)
    print(
        f"{one / bare:.2f} times the bare encoding; two workers are {one / two:.2f} times as fast"
    )
