"""`--official` against a loopback server with upstream's layout and stand-in contents."""

import functools
import json
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow as pa
import pytest
from helpers import build_verified, prompt
from pyarrow import parquet as pq

import longneedle
from longneedle.core.hashing import sha256
from longneedle.sources.official import Pin
from longneedle.sources.prose import Prose
from longneedle.sources.public_domain import shelf
from longneedle.suites.needlebench import sources as needlebench
from longneedle.suites.nolima import pins as nolima
from longneedle.suites.ruler import sources as ruler

NEVER_RUN = "raise SystemExit('this file is data')\n"
TEXT = Prose("official", "en", " ")(0)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def end_headers(self):
        """What the Hub's client expects of a file."""
        self.send_header("ETag", f'"{sha256(self.path)}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.server.authorizations.append(self.headers["Authorization"])
        super().end_headers()


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Puts contents at a pin's addresses, and by default repins its checksums to them."""
    root = tmp_path / "served"
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=root))
    server.authorizations = []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("HF_ENDPOINT", f"{address}/hub")
    monkeypatch.setenv("LONGNEEDLE_GITHUB_ENDPOINT", f"{address}/github")
    monkeypatch.setenv("LONGNEEDLE_CACHE", str(tmp_path / "cache"))

    def put(pin, contents, repin=True):
        for file in pin.files:
            content = contents[Path(file).stem] if isinstance(contents, dict) else contents
            content = content.encode() if isinstance(content, str) else content
            layout = f"hub/datasets/{pin.repository}/resolve"
            path = root / (layout if pin.host == "hub" else f"github/{pin.repository}")
            (path / pin.revision / file).parent.mkdir(parents=True, exist_ok=True)
            (path / pin.revision / file).write_bytes(content)
            if repin:
                monkeypatch.setitem(pin.files, file, sha256(content))

    put.stop = lambda: (server.shutdown(), server.server_close())
    put.authorizations = server.authorizations
    yield put
    put.stop()


def serve_ruler(serve):
    niah = {
        "template": "Some {type_needle_v} are here.\n{context}\nWhat are all of {query}?",
        "answer_prefix": " They are",
    }
    tasks = {
        "niah": niah,
        "variable_tracking": {
            "template": "{context}\nWho has {query}?",
            "answer_prefix": "{num_v}:",
        },
        "common_words_extraction": {"template": "L\n{context}\nTop 10?", "answer_prefix": " Top:"},
    }
    needle = "needle = 'In {type_needle_v}, {key} has {value}.'\nhaystack = x\nhaystack = 'Hum.'"
    serve(ruler.WORDING, {"constants": f"{NEVER_RUN}TASKS = {tasks}", "niah": needle, "qa": ""})
    names = ("adjective", "noun", "verb")
    serve(ruler.WORDS, {f"{k}list": "\n".join(f"{k}{n}" for n in range(200)) for k in names})
    essays = pa.BufferOutputStream()
    pq.write_table(pa.table({"text": [TEXT]}), essays)
    serve(ruler.ESSAYS, essays.getvalue().to_pybytes())


def test_ruler(serve, tmp_path):
    serve_ruler(serve)
    out, options = tmp_path / "out", {"official": True, "samples": 1}
    [row] = build_verified(out, "ruler", "niah_single_2_1k", **options)
    assert prompt(row).startswith("A number is here.\n") and row["answer_prefix"] == " They is"
    assert row["needles"][0]["text"].startswith("In numbers, adjective")
    assert "Top 4?" in prompt(build_verified(out, "ruler", "cwe_1k", num_cw=4, **options)[0])
    serve.stop()  # The files are cached now.
    assert "\nHum.\nVAR " in prompt(build_verified(out, "ruler", "vt_1k", **options)[0])
    card = (out / "README.md").read_text()
    assert "NVIDIA/RULER@c3f5e3b4f87f" in card
    assert "except in vt_1k: num_cw is set; a source is too short, and repeats" in card
    build_verified(tmp_path / "plain", "ruler", "vt_1k", **options)
    assert "Every source is upstream's" in (tmp_path / "plain/README.md").read_text()


def test_needlebench(serve, tmp_path, caplog):
    def prompts(body):
        return NEVER_RUN + "".join(f"prompt = f{f'P{n} {body}'!r}\n" for n in range(4))

    body = "{context}\n{retrieval_question}"
    atc = {
        "shuffled_story_with_prompt_en": "Say, Ann Bee.\n{shuffled_story}\nTop of {last_person}?",
        "nth_ancestor_prompt_en": "{shuffled_story}\n{n} over {person}?",
        "nth_descendant_prompt_en": "{shuffled_story}\n{n} under {person}?",
        "relationship_distance_prompt_en": "{shuffled_story}\nFrom {person_a} to {person_b}?",
        "relationship_templates_en": ["{B} has {A} as {relationship}, and {B} is glad."],
        "relationship_generation_map_en": {"dad": 1, "gran": 2},
    }
    asked = "retrieval_question = (questions + ' As: ' + answers_format)\n"
    code = {
        "origin": prompts(body),
        "parallel": prompts(body) + asked * 2,
        "multi": prompts(body + r" \boxed{{}}")
        + "retrieval_question = f'Top of {last_person}?'\n" * 2,
        "atc": "".join(f"{name} = {value!r}\n" for name, value in atc.items()),
    }
    serve(needlebench.WORDING, code)
    needles = [
        {
            "language": "English",
            "needle": f"Isle {n} has gem {n}x.",
            "retrieval_question": f"What has Isle {n}? Say 'It has ____.'",
            "arg1": f"Isle {n}",
            "arg2": f"gem {n}x",
        }
        for n in range(12)
    ]
    serve(needlebench.NEEDLES, "\n".join(map(json.dumps, needles)))
    serve(needlebench.NAMES, json.dumps({"English": "Ann Bee,Cy D,Ed F,Gil H,Ida J,Kim L,Mo N"}))
    serve(needlebench.HAYSTACKS["en"], json.dumps({"text": TEXT}), repin=False)
    out = tmp_path / "out"
    longneedle.build("needlebench_v2", "*_en_4k", out=out, official=True, samples=1)
    assert "That checksum was a copy's" in caplog.text
    rows = build_verified(out, "needlebench_v2", "atc_5", official=True)
    assert {row["hops"] for row in rows} == {5}
    assert not any("Ann Bee" in needle["text"] for row in rows for needle in row["needles"])
    assert longneedle.verify(out)["faults"] == []
    options = {"official": True, "question_position": "start", "samples": 1}
    text = prompt(longneedle.generate("needlebench_v2", "multi_retrieval_en_1k", **options)[0])
    assert text.startswith("P3 ") and text.endswith("It has ____、It has ____")


def test_nolima_with_the_real_needle_set(serve, tmp_path, upstream):
    from longneedle.suites.nolima.needle_sets import data_pin

    needles = (upstream / "nolima/needle_set_hard.json").read_bytes()
    serve(data_pin({"needlesets/needle_set_hard.json": None}), needles)
    serve(nolima.BOOKS, TEXT)
    code = {
        "async_api_connector": "self.SYSTEM_PROMPT = 'Help.'",
        "run_tests": "DEFAULT_TASK_TEMPLATE = '{haystack} {question}'",
    }
    serve(nolima.WORDING, code)
    rows = build_verified(tmp_path / "out", "nolima", "hard_250", official=True)
    assert len(rows) == 10 * 5 * 26 and rows[0]["messages"][0]["content"] == "Help."
    serve(nolima.LONG_BOOKS, "A long book. " * 100)
    options = {"official": True, "depths": 0, "haystacks": 1}
    assert "A long book." in prompt(longneedle.Generator("nolima", **options).row("hard_128k", 0))


@pytest.mark.parametrize("fault", ["404", "SHA-256", "connection failed"])
def test_a_failed_download_names_the_file_and_the_way_out(serve, cli, tmp_path, fault):
    if fault == "SHA-256":
        serve(ruler.WORDING, "changed", repin=False)
    if fault == "connection failed":
        serve.stop()
    result = cli("build", "ruler", "vt_4k", "--official", "--out", tmp_path / "out")
    assert result.code == 2 and not (tmp_path / "out").exists()
    assert all(text in result.err for text in (fault, "constants.py", "--source wording=PATH"))


def test_the_hub_gets_the_users_token_and_github_does_not(serve, monkeypatch):
    serve_ruler(serve)
    monkeypatch.setenv("HF_TOKEN", "hf_gated")
    ruler.WORDS.fetch("words")
    assert set(serve.authorizations) == {None}
    ruler.ESSAYS.fetch("haystack")
    assert serve.authorizations[-1] == "Bearer hf_gated"
    serve.stop()
    with pytest.raises(longneedle.LongneedleError, match=r"connection failed.*--source haystack"):
        nolima.BOOKS.fetch("haystack")


def serve_books(serve, monkeypatch, language, contents):
    for book, content in zip(shelf(language), contents, strict=False):
        pin = Pin("github", book["repository"], book["revision"], {book["file"]: None}, "", "")
        serve(pin, content)
        if isinstance(content, str):
            monkeypatch.setitem(book, "sha256", sha256(content))


def test_public_domain_books_are_fetched_only_as_far_as_needed(
    serve, monkeypatch, upstream, tmp_path
):
    names = ("pride_and_prejudice.txt", "sherlock_holmes.txt")
    serve_books(
        serve, monkeypatch, "en", [(upstream / "books" / name).read_bytes() for name in names]
    )
    options = {"sources": {"haystack": "public-domain"}, "samples": 1}
    [row] = build_verified(tmp_path / "out", "ruler", "niah_single_2_4k", **options)
    assert "universally acknowledged" in prompt(row)[:200] and len(serve.authorizations) == 1
    [row] = build_verified(tmp_path / "out", "ruler", "niah_single_2_200k", **options)
    assert "Sherlock" in prompt(row) and "Gutenberg" not in prompt(row)
    assert len(serve.authorizations) == 2
    longneedle.rebuild(tmp_path / "out", out=tmp_path / "copy")
    card = (tmp_path / "copy/README.md").read_text()
    assert "Jane Austen" in card and "public-domain sources" in card
    with pytest.raises(longneedle.LongneedleError, match="Could not download 1400-0"):
        longneedle.generate("ruler", "niah_single_2_400k", **options)


def test_a_shelf_that_runs_out_says_so(serve, monkeypatch, caplog):
    serve_books(serve, monkeypatch, "zh", [f"第{n}本书在这\n里结束。" for n in "一二三"])
    options = {"sources": {"haystack": "public-domain"}, "samples": 1}
    row = longneedle.generate("needlebench_v2", "single_zh_1k", **options)[0]
    assert "第三本书在这里结束。\n\n第一本" in prompt(row) and "reuse it" in caplog.text
