"""Records what a release stores, for `test_promises.py`.

Run it with that release installed: `python tests/released/record.py tests/released/COMMIT`.
Its output is never edited. The files in `sources/` are model-written.
"""

import contextlib
import io
import json
import re
import shutil
import sys
from pathlib import Path

SOURCES = Path(__file__).parent / "sources"
SMALL_PAGES = {"page_width": 320, "page_height": 320, "quality": 40}
TALK = {"conversations": SOURCES / "conversations.json"}
BOOK = {"haystack": SOURCES / "book.txt"}
STORIES = {"rows": SOURCES / "stories.json"}
QUESTIONS = {"squad": SOURCES / "squad.json", "hotpotqa": SOURCES / "hotpotqa.json"}
BUILDS = [
    ("needlebench_v2", ["atc_4", "atc_zh_4"], {}),
    ("needlebench_v2", "*_1k", {"depths": "0,50,100"}),
    ("needlebench_v2", "single_en_2k", {"depths": "50", "length_buffer": 200, "sources": BOOK}),
    ("ruler", "*_2k", {"samples": 2, "sources": QUESTIONS}),
    ("ruler", "niah_single_2_1k", {"split": "train", "name": "train"}),
    ("nolima", ["distractor_250", "mc_1k"], {"depths": "40", "haystacks": 1}),
    ("locomo", ["all", "adversarial"], {"samples": None, "sources": TALK}),
    ("mrcr", "2needle_4k", {"samples": 2}),
    ("vtcbench", "retrieval_100", {"depths": "100", **SMALL_PAGES}),
    ("vtcbench", "memory", {"sources": TALK, **SMALL_PAGES}),
    ("vtcbench_wild", "default", {"lengths": "100", "sources": TALK, **SMALL_PAGES}),
    ("babilong", ["qa2_0k", "qa5_1k"], {"samples": 2}),
    ("babilong", "qa1_1k", {"samples": None, "sources": STORIES}),
    ("graphwalks", "*_1k", {"samples": 2}),
    ("mrcr_v2", "2needle_4k", {"samples": 2, "name": "v2_2needle_4k"}),
    ("niah", "*_1k", {"depths": "50"}),
]
PROBE = ["niah", "--tasks", "passkey", "--threshold", "50", "--max-length", "2k"]
# Each is an `eval` whose rows a later release would build otherwise.
EVALS = {
    "named": ["needlebench_v2", "single_en_1k", "atc_2", "--samples", "1"],
    "unnamed": ["niah", "--window", "1100", "--set", "depths=50"],
}


def record_evals(out, server):
    from longneedle.cli import main

    for name, arguments in EVALS.items():
        folder = out / f"eval-{name}"
        main(["eval", *arguments, "--model", "m", "--api-url", server.url, "--out", str(folder)])
        (folder / "report.html").unlink()
        for part in ("dataset", "run"):
            shutil.rmtree(folder / part / ".longneedle")


def record(out):
    sys.path.insert(0, str(Path(__file__).parents[1]))
    import conftest  # noqa: F401  Fills tiktoken's cache.
    from model_server import ModelServer, asked_text, completion

    import longneedle
    from longneedle.cli import main

    data, run, probe = out / "dataset", out / "run", out / "probe"
    for suite, configs, options in BUILDS:
        built = longneedle.build(suite, configs, out=data, **{"samples": 1} | options)

    def respond(request):
        text = asked_text(request)
        if len(text) > 9500:
            return 400, {"error": "over the context length"}, {}
        if len(text) % 9 == 0:
            return 500, {"error": "down"}, {}
        return completion(text[-400:])

    server = ModelServer()
    server.respond = respond
    model = ["--model", "m", "--api-url", server.url]
    main(["run", str(data), "*", *model, "--limit", "4", "--retries", "0", "--out", str(run)])

    def respond_up_to_1k(request):
        text = asked_text(request)
        numbers = " ".join(re.findall("[0-9]+", text))
        return completion(numbers if len(text) < 5000 else "No idea.")

    server.respond = respond_up_to_1k
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main(["probe", *PROBE, *model, "--concurrency", "1", "--json", "--out", str(probe)])
    record_evals(out, ModelServer())
    for folder in (data, run, probe):
        shutil.rmtree(folder / ".longneedle")
    surface = {
        "build": built,
        "verify": longneedle.verify(data),
        "score": longneedle.score(data, "*", run),
        "probe": json.loads(printed.getvalue()),
    }
    (out / "surface.json").write_text(json.dumps(surface, indent=1) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
