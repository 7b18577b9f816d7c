import pytest
from helpers import build_verified, prompt

import longneedle
from longneedle.scoring import contains_any

CSV = (
    "\ufeffFact;Question;Answer\r\nDas Tor öffnet um 7.40 Uhr.;Wann öffnet das Tor?;7.40\r\n\r\n"
    "Der Code lautet Möwe.;Wie lautet der Code?;Möwe | Moewe\r\n"
)
PROSE = "Am Morgen zog Nebel über den Fluss. Eine Möwe saß auf dem Pfahl. Dann kam die Sonne.\n\n"


def test_own_facts_end_in_a_heat_map(cli, model, tmp_path):
    (tmp_path / "facts.csv").write_bytes(CSV.encode())
    (docs := tmp_path / "docs").mkdir()
    (docs / "a.md").write_text("# Titel\n\n" + PROSE * 200, encoding="utf-8")
    sources = ["--source", f"facts={tmp_path / 'facts.csv'}", f"haystack={docs}"]
    options = ["--model", "m", "--api-url", model.url, "--out", tmp_path / "out"]
    done = cli("eval", "niah", "facts_1k", "facts_2k", *sources, *options)
    assert done.code == 0 and "'Möwe' already occurs" in done.err and "'7.40'" not in done.err
    assert len(model.requests) == 2 * 2 * 11
    assert 'class="heat' in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_list_of_facts_with_distractors(tmp_path):
    facts = [
        {
            "fact": f"Hall {n} has {n}00 seats.",
            "question": f"Seats in hall {n}?",
            "answer": n * 100.0,
        }
        for n in range(1, 5)
    ]
    rows = build_verified(
        tmp_path, "niah", "facts_1k", sources={"facts": facts}, distractors=9, depths=50
    )
    assert [row["answers"] for row in rows] == [["100"], ["200"], ["300"], ["400"]]
    assert all(fact["fact"] in prompt(row) for row in rows for fact in facts)


@pytest.mark.parametrize(
    ("facts", "message"),
    [([{"fact": "a", "question": "b"}], "has no answer"), ([("a", "b", "c")] * 2, "again")],
)
def test_bad_facts_are_named(facts, message):
    with pytest.raises(longneedle.LongneedleError, match=message):
        longneedle.generate("niah", "facts_1k", sources={"facts": facts})


@pytest.mark.parametrize(
    ("reply", "answer", "score"),
    [
        ("GROSSE\u00a0Straße", "große strasse", 1),
        ("A\u2011B", "a b", 1),
        ("5", "-5", 0),
        ("1312", "312", 0),
    ],
)
def test_typography_decides_no_score(reply, answer, score):
    assert contains_any(reply, answer, normalize=True, whole_word=True) == score


def test_a_whole_number_from_a_spreadsheet(tmp_path):
    (path := tmp_path / "facts.csv").write_text(
        "fact,question,answer\nIt has 312 rooms.,Rooms?,312.0"
    )
    assert longneedle.generate("niah", "facts_1k", sources={"facts": path})[0]["answers"] == ["312"]
