"""Bytes into text, and what the manifest records so that a rebuild reads them alike."""

import json

import pytest

import longneedle
from longneedle.sources.text_files import read_text

TEXTS = {
    "cp1250": "Żółte liście płynęły w stronę łąki, a dzieci biegły za nimi do mostu i się śmiały.",
    "iso8859_2": "Děti se šly podívat na řeku, ale voda byla příliš studená a v lese už je tma.",
    "cp1254": "Çocuklar ırmağa gitti ve bir köprünün üstünde çok güzel bir ağaç gördü.",
    "cp1253": "Τα παιδιά πήγαν στο ποτάμι και είδαν το νερό να τρέχει με ορμή.",
    "cp1255": "הילדים הלכו אל הנהר וראו את המים של האביב על האבנים.",
    "cp949": "아이들은 강에 가서 물이 흐르는 것을 보고 집으로 돌아왔다.",
    "cp874": "เด็กๆ ไปที่แม่น้ำและเห็นน้ำของฤดูฝนไหลมาในตอนเช้า",
    "cp1256": "ذهب الأطفال إلى النهر في الصباح ثم عادوا من الغابة مع أمهم.",
    "cp1251": "Дети пошли на реку и увидели, что вода в ней не замёрзла.",
    "cp932": "子どもたちは川に行って、水が流れるのを見ていた。",
    "cp1252": "Les élèves sont allés à la rivière et ont mangé de la crème.",
}

CONFIG = "passkey_500"


@pytest.mark.parametrize("encoding", TEXTS)
def test_older_encodings_are_detected_and_named(tmp_path, caplog, encoding):
    path = tmp_path / "a.txt"
    path.write_bytes(TEXTS[encoding].encode(encoding))
    assert read_text(path) == TEXTS[encoding]
    assert "a.txt is not UTF-8; read as " in caplog.text


def test_utf_8_gets_no_note(tmp_path, caplog):
    path = tmp_path / "a.txt"
    path.write_text(TEXTS["cp1250"], encoding="utf-8")
    assert read_text(path) == TEXTS["cp1250"] and not caplog.text


@pytest.fixture
def misread(tmp_path):
    """Latin text with a few Greek letters, which a detector takes for accents."""
    path = tmp_path / "a.txt"
    path.write_bytes(("The cafι is open. The rιsumι is on the table. " * 100).encode("cp1253"))
    assert "ι" not in read_text(path)
    return path


def test_the_flag_overrules_the_detector(cli, misread):
    command = ["show", "niah", CONFIG, "--source", f"haystack={misread}"]
    assert "--encoding" in cli(*command).err
    assert "cafι" in cli(*command, "--encoding", "cp1253").out
    assert "no encoding" in cli(*command, "--encoding", "klingon").err


def edit_source(folder, change):
    path = folder / "longneedle.json"
    manifest = json.loads(path.read_bytes())
    change(manifest["configs"][CONFIG]["sources"]["haystack"])
    path.write_text(json.dumps(manifest))


def test_a_rebuild_takes_the_encoding_from_the_manifest(tmp_path, misread):
    sources = {"haystack": misread}
    first = tmp_path / "first"
    built = longneedle.build("niah", CONFIG, out=first, sources=sources, encoding="cp1253")
    assert longneedle.rebuild(first, out=tmp_path / "second", sources=sources) == built

    edit_source(first, lambda source: source.pop("encodings"))  # Earlier releases lack it.
    with pytest.raises(longneedle.LongneedleError, match="name that one with `encoding=`"):
        longneedle.rebuild(first, out=tmp_path / "third", sources=sources)
    again = longneedle.rebuild(first, out=tmp_path / "third", sources=sources, encoding="cp1253")
    assert again == built


def test_a_rebuild_names_the_library_that_read_a_pdf(tmp_path, monkeypatch):
    import pypdf
    from matplotlib.figure import Figure

    page = Figure()
    page.text(0, 0, "This line was printed. So was this one.")
    page.savefig(tmp_path / "a.pdf")
    sources = {"haystack": tmp_path / "a.pdf"}
    longneedle.build("niah", CONFIG, out=tmp_path / "first", sources=sources, samples=1)
    assert f"pypdf {pypdf.__version__}" in (tmp_path / "first/longneedle.json").read_text()

    edit_source(tmp_path / "first", lambda source: source.update(readers=["pypdf 1.0"]))
    monkeypatch.setattr(pypdf.PageObject, "extract_text", lambda page: "It reads otherwise now.")
    with pytest.raises(longneedle.LongneedleError, match=r"and then by pypdf 1\.0"):
        longneedle.rebuild(tmp_path / "first", out=tmp_path / "second", sources=sources)


def test_the_note_on_a_guess_shows_a_word_as_it_was_read(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("chardet.detect", lambda *_, **__: {"encoding": "cp1252"})
    (tmp_path / "city.txt").write_bytes("The café is in Łódź, by the river.".encode("cp1250"))
    read_text(tmp_path / "city.txt")
    assert "read as cp1252, which gives '£ódŸ'" in caplog.text
