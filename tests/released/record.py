"""Records what a release stores and offers, for `test_promises.py`.

Run it with that release installed: `python tests/released/record.py tests/released/COMMIT`.
Its output is never edited. The files in `sources/` are model-written.
"""

import argparse
import inspect
import json
import shutil
import sys
from pathlib import Path

SOURCES = Path(__file__).parent / "sources"
SMALL_PAGES = {"page_width": 320, "page_height": 320, "quality": 40}
TALK = {"conversations": SOURCES / "conversations.json"}
BOOK = {"haystack": SOURCES / "book.txt"}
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
]


def flags(parser):
    """Each command's flags and positionals, with their defaults and choices."""
    found = {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                found |= {f"{name} {key}": value for key, value in flags(command).items()}
            continue
        for name in action.option_strings or [action.dest]:
            default, choices = str(action.default), list(action.choices or [])
            found[name] = {"default": default, "choices": choices, "required": action.required}
    return found


def parameters(function):
    return [
        [name, parameter.kind.name, repr(parameter.default)]
        for name, parameter in inspect.signature(function).parameters.items()
    ]


def record(out):
    sys.path.insert(0, str(Path(__file__).parents[1]))
    import conftest  # noqa: F401  Fills tiktoken's cache.
    from model_server import ModelServer, asked_text, completion

    import longneedle
    from longneedle.cli import main
    from longneedle.cli.parser import make_parser

    data, run = out / "dataset", out / "run"
    for suite, configs, options in BUILDS:
        built = longneedle.build(suite, configs, out=data, **{"samples": 1} | options)

    def respond(request):
        text = asked_text(request)
        faults = [(500, {"error": "down"}, {}), (400, {"error": "over the context length"}, {})]
        return faults[len(text) % 9] if len(text) % 9 < 2 else completion(text[-400:])

    server = ModelServer()
    server.respond = respond
    options = ["--model", "m", "--api-url", server.url, "--limit", "4", "--retries", "0"]
    main(["run", str(data), "*", *options, "--out", str(run)])
    for folder in (data, run):
        shutil.rmtree(folder / ".longneedle")
    functions = [getattr(longneedle, name) for name in longneedle.__all__]
    functions += [getattr(longneedle.scoring, name) for name in longneedle.scoring.__all__]
    surface = {
        "names": {"longneedle": longneedle.__all__, "scoring": longneedle.scoring.__all__},
        "functions": {f.__name__: parameters(f) for f in functions if inspect.isfunction(f)},
        "flags": flags(make_parser()),
        "build": built,
        "verify": longneedle.verify(data),
        "score": longneedle.score(data, "*", run),
    }
    (out / "surface.json").write_text(json.dumps(surface, indent=1) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
