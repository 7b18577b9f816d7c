"""Bytes as text. An older encoding is taken only where one language clearly fits it."""

import codecs
import contextlib
import logging
import re
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from longneedle.core.errors import LongneedleError

log = logging.getLogger("longneedle")

FIRST_GUESS = "0.1.0"  # Guess as that release did, for datasets that it built.
_named: ContextVar[str | None] = ContextVar("encoding", default=None)
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_BINARY_FORMATS = {b"%PDF-": "a PDF", b"PK\x03\x04": "a zip, Word or Excel file"}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_STRAY_SYMBOL = re.compile(
    "[\x80-\x9f\u2500-\u25ff]|[а-я][А-Я]|[α-ω][Α-Ω]|[A-Za-z][¡-¬¯±-³µ¶¸¹¼-¿×÷ˇ˘˙˛˝][A-Za-z]"
)
_SAMPLE_BYTES = 200_000


class Language(NamedTuple):
    encodings: str
    letters: str  # Those beyond ASCII, in lower case, as a character class.
    common: str  # Words; or, with no spaces, characters.


_HAN = "\u3400-\u9fff"
_LANGUAGES = (
    Language(
        "cp1252",
        "àáâãäåæçèéêëìíîïñòóôõöøùúûüÿßœªº",
        "the and of is was in der die das und ist le la les et est des un une à el los las que y "
        "de en di che è il não uma het een och är og på",
    ),
    Language("cp1252", "áðéíóúýþæö", "og að er það við ekki í á"),
    Language("cp1250 iso8859_2", "ąćęłńóśźż", "się nie w z i że na do jest jak"),
    Language("cp1250 iso8859_2", "áäčďéěíĺľňóôřŕšťúůýž", "se sa je v na že s z k byl jak ale při"),
    Language("cp1250 iso8859_2", "áéíóöőúüű", "az és egy hogy nem meg volt"),
    Language("cp1250 iso8859_2", "čćđšž", "je u v na su se da za i"),
    Language("cp1250", "ăâîşţ", "şi în cu pe este să"),
    Language("cp1254", "çğıi̇öşüâîû", "ve bir bu için ile çok da sonra daha"),
    Language("cp1257", "ąčęėįšųūžāēģīķļņõäöü", "ir kad yra į su un ar uz ja ei"),
    Language("cp1251 koi8_r cp866", "\u0430-\u045fґ", "и в не на что с он по это как і з що"),
    Language("cp1253 iso8859_7", "\u0390-\u03ce", "και το να η ο του της την με στο τα είναι"),
    Language("cp1255", "\u05d0-\u05f2", "של את על לא הוא היא עם זה כל אל היה גם"),
    Language("cp1256", "\u0621-\u06d3", "في من على إلى أن عن مع ثم كان هذا در از به"),
    Language("cp874", "\u0e01-\u0e4e", "และ ที่ ของ ใน การ ไม่ เป็น ได้ ไป มา"),
    Language("cp949", f"\uac00-\ud7a3{_HAN}", "이다는을를에의가은고하한서로지기도어"),
    Language("gb18030", _HAN, "的一是了不在有人我他这个们中来上大为和到说时要就出会也子"),
    Language("big5 gb18030", _HAN, "的一是了不在有人我他這個們中來上大為和到說時要就出會也子"),
    Language(
        "cp932 euc_jp", f"\u3005-\u30ff{_HAN}\uff21-\uff5a", "のにはをたがでてとしれいるかなす"
    ),
)


@contextlib.contextmanager
def files_encoded_as(encoding: str | None) -> Iterator[None]:
    """For the files that are not Unicode."""
    try:
        if encoding not in (None, FIRST_GUESS):
            b"text".decode(encoding or "?", "ignore")
    except (LookupError, TypeError, UnicodeError):
        raise LongneedleError(
            f"There is no encoding {encoding!r}. Name one like cp1250, cp1252 or shift_jis."
        ) from None
    before = _named.set(encoding or _named.get())
    try:
        yield
    finally:
        _named.reset(before)


def decode(data: bytes, path: Path, whole: bool = True) -> str:
    """If `data` is not the `whole` file, its last character may be cut."""
    for magic, kind in _BINARY_FORMATS.items():
        if data.startswith(magic):
            raise LongneedleError(f"{path} is {kind}, not text. Save it as UTF-8 text.")
    marked, named = _marked_encoding(data), _named.get()
    if (text := _decoded(data, marked or "utf-8", whole)) is None:
        if marked:
            raise LongneedleError(
                f"{path} is binary, or damaged {marked}. Save it again as UTF-8 text."
            )
        encoding = named if named and named != FIRST_GUESS else _guess(data, path, named)
        if (text := _decoded(data, encoding, whole)) is None:
            raise LongneedleError(f"{path} is not {encoding}. Name its encoding with --encoding.")
    if "\x00" in text or len(_CONTROL.findall(text, 0, 10_000)) > min(len(text), 10_000) / 20:
        raise _binary(path)
    return text


def _decoded(data: bytes, encoding: str, whole: bool) -> str | None:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(data, final=whole)
    except UnicodeError:
        return None


def _binary(path: Path) -> LongneedleError:
    return LongneedleError(
        f"{path} is binary, not text: it holds NUL or control bytes. Give a UTF-8 text file."
    )


def _marked_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero halves of its ASCII characters.
    even, odd = data[0:4000:2].count(0), data[1:4000:2].count(0)
    if max(even, odd) > max(10 * min(even, odd), len(data[:4000]) / 10):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _guess(data: bytes, path: Path, named: str | None) -> str:
    if (
        b"\x00" in data
        or len(_CONTROL.findall(head := data[:10_000].decode("latin-1"))) > len(head) / 20
    ):
        raise _binary(path)
    first = next(re.finditer(b"[\x80-\xff]", data)).start()
    sample = data[max(first - 2000, 0) : first + _SAMPLE_BYTES]
    runs = re.findall(b"[\x80-\xff]+", data if named else sample)
    if sum(_decoded(run, "utf-8", True) is not None for run in runs) > len(runs) / 2:
        raise LongneedleError(
            f"{path} is UTF-8 with damaged bytes. Save it again as UTF-8, or pass --encoding."
        )
    if not (encoding := _first_guess(data, runs) if named else _certain(sample)):
        raise LongneedleError(
            f"{path} is not UTF-8, and its encoding is not certain. Name it with --encoding "
            "(such as cp1250 or cp1252), or save the file as UTF-8."
        )
    log.warning(f"{path} is not UTF-8; read as {encoding}. Pass --encoding if that is wrong.")
    return encoding


def _evidence(text: str, language: Language) -> int | None:
    """How many of the language's common words the text has. None if it cannot be that language."""
    strays, text = len(_STRAY_SYMBOL.findall(text)), text.lower()
    letters = "".join(re.findall(r"[^\W\d_a-z]", text))
    foreign = len(re.sub(f"[{language.letters}]", "", letters)) + strays
    if foreign > len(letters) / 50:
        return None
    words = language.common.split()
    if len(words) == 1 or language.encodings == "cp874":
        return sum(map(text.count, words if len(words) > 1 else language.common))
    return sum(map(set(words).__contains__, re.findall(r"\w+", text)))


def _certain(sample: bytes) -> str | None:
    readings: dict[str, tuple[int, str]] = {}
    for language in _LANGUAGES:
        for encoding in language.encodings.split():
            text = _decoded(sample, encoding, whole=len(sample) < _SAMPLE_BYTES)
            if text and (found := _evidence(text, language)) is not None:
                best, first = readings.get(text, (0, encoding))
                readings[text] = max(best, found), first
    if not readings:
        return None
    (best, encoding), *others = sorted(readings.values(), key=lambda reading: -reading[0])
    if best >= 2 and all(best >= 2 * found for found, _ in others):
        return encoding
    # A few accents, which every Latin encoding that fits reads alike.
    latin = [one for _, one in readings.values() if one in ("cp1252", "cp1250", "cp1254")]
    lone = not re.search(b"[\x80-\xff]{3}", sample)
    return "cp1252" if lone and latin == ["cp1252"] else None


def _first_guess(data: bytes, runs: list[bytes]) -> str | None:
    from charset_normalizer import from_bytes

    if sum(map(len, runs)) < 1.5 * len(runs) and not re.search(b"[\x81\x8d\x8f\x90\x9d]", data):
        return "cp1252"
    guess = from_bytes(data, cp_isolation=["gb18030", "big5", "cp932", "cp1251"]).best()
    return guess.encoding if guess else None
