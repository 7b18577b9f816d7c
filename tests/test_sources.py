import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import prompt, write_jsonl

import longneedle
from longneedle.sources.documents import document_suffixes, read_documents
from longneedle.sources.files import find_files
from longneedle.sources.prose import Prose
from longneedle.sources.wording import fill
from longneedle.sources.workshop_prose import WorkshopProse

DOCUMENTS = ["Café society met.\nIt talked.", "A second document."]


def documents_at(location):
    return read_documents(find_files(str(location), document_suffixes()))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_text_as_people_save_it(tmp_path, encoding, newline):
    (tmp_path / "a.txt").write_bytes(DOCUMENTS[0].replace("\n", newline).encode(encoding))
    assert documents_at(tmp_path / "a.txt") == DOCUMENTS[:1]


def test_chinese_in_a_legacy_encoding(tmp_path):
    text = Prose("key", "zh", "\n")(0)
    (tmp_path / "a.txt").write_bytes(text.encode("gbk"))
    assert documents_at(tmp_path / "a.txt") == [text]


def test_every_kind_of_haystack_gives_the_same_documents(tmp_path):
    folder = tmp_path / "texts [1]"
    (folder / "sub").mkdir(parents=True)
    (folder / "a.md").write_text(DOCUMENTS[0], encoding="utf-8")
    (folder / "sub" / "b.txt.gz").write_bytes(gzip.compress(DOCUMENTS[1].encode()))
    (folder / ".DS_Store").write_bytes(b"\0\1")
    (folder / "cover.png").write_bytes(b"\0\1")
    write_jsonl(tmp_path / "d.jsonl", [{"text": text} for text in DOCUMENTS])
    (tmp_path / "d.json").write_text(json.dumps(DOCUMENTS, indent=2))
    pq.write_table(pa.table({"text": DOCUMENTS}), tmp_path / "d.parquet")
    for location in (folder, "d.jsonl", "d.json", "d.parquet", "*.jsonl"):
        assert documents_at(tmp_path / location) == DOCUMENTS


def test_users_braces_and_special_tokens_stay_text(tmp_path, caplog):
    (tmp_path / "a.txt").write_text("Use {question} and {{x}}. Then <|endoftext|> follows.")
    sources = {"haystack": tmp_path / "a.txt"}
    row = longneedle.generate("needlebench_v2", "single_en_1k", samples=1, sources=sources)[0]
    assert "Use {question} and {{x}}. Then <|endoftext|> follows." in prompt(row)
    assert "looks like a special token" in caplog.text
    assert fill(r"{a} {b} \boxed{} {{a}}", a="{b}", b=1) == r"{b} 1 \boxed{} {a}"


@pytest.mark.parametrize(
    ("language", "stop", "forbidden"),
    [
        ("en", ". ", "father mother treasure ship dish beast guild anthem code number"),
        ("zh", "。", "父 母亲 祖母 爸 妈 宝物 沉船 名菜 神兽 名曲"),
    ],
)
def test_workshop_prose_is_varied_and_has_no_names_or_numbers(language, stop, forbidden):
    text = " ".join(map(WorkshopProse("key", language, " "), range(300)))
    sentences = text.split(stop)
    assert len(set(sentences)) > 2 / 3 * len(sentences)
    words = set(text.lower().split()) if language == "en" else text
    assert [word for word in forbidden.split() if word in words] == []
    assert not any(character.isdigit() for character in text)
