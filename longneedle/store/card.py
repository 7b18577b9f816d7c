"""The dataset card: what `datasets` needs to load the folder, and a stranger to use it."""

import json
import re
from functools import cache
from typing import Any, NamedTuple

from longneedle.core.columns import Schema
from longneedle.scoring.aggregate import LEAST_ANSWERED
from longneedle.sources.licences import LICENCES, LINK_OF_LICENCE, UNSTATED, strictest
from longneedle.store.examples import Example
from longneedle.store.manifest import About, Entry, Manifest, signature, sources_of
from longneedle.store.metric_modules import METRICS_FOLDER, has_module, packages_for

_KEPT_BELOW = "<!-- longneedle rewrites this card down to here. Text below is kept. -->"
# An underscore inside a word, as in a config's name, is no markup. A dash opens a list or a rule
# only at the start.
_MARKUP = re.compile(r"[\\`*\[\]<>|&#!~$]|(?<![^\W_])_|_(?![^\W_])|^[-+]")
_CODE_SPAN = re.compile("(`[^`]+`)")


class Release(NamedTuple):
    """Where on the Hub a card is published."""

    repository: str
    version: str

    @property
    def tag(self) -> str:
        return f"v{self.version}"

    @property
    def namespace(self) -> str:
        return self.repository.partition("/")[0]


class _Section(NamedTuple):
    """One suite's part of the card."""

    about: About
    example: Example | None
    code: str  # Empty where `evaluate` alone cannot give the headline.
    packages: list[str]  # What the code needs.


def licence_of(manifest: Manifest) -> str:
    return strictest(source.licence for _, source in sources_of(manifest.configs.values()))


def _features(columns: Schema) -> list[dict[str, Any]]:
    return [{"name": name, **_feature(kind)} for name, kind in columns.items()]


def _feature(kind: Any) -> dict[str, Any]:
    if isinstance(kind, dict):
        return {"struct": _features(kind)}
    if isinstance(kind, list) and kind:
        item = kind[0]
        if isinstance(item, dict):
            return {"list": _features(item)}
        return {"list": item}
    return {"dtype": kind}


def _config(name: str, entry: Entry) -> dict[str, Any]:
    # `datasets` keys its cache on the description, so the hash there keeps rows from going stale.
    files = {shard.split: re.sub("-[0-9]{5}-of-", "-*-of-", shard.path) for shard in entry.files}
    return {
        "config_name": name,
        "description": " ".join(["content hash", entry.content_hash, *entry.renderer.values()]),
        "data_files": [{"split": split, "path": path} for split, path in files.items()],
    }


def split_card(card: bytes | None) -> tuple[dict[str, Any], str]:
    """An existing card's header, and the text in it that somebody else wrote."""
    import yaml

    text = (card or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    parts = re.match(r"---\n(.*?\n)---\n", text, re.DOTALL)
    if parts is None:
        return {}, text.rpartition(_KEPT_BELOW)[2].strip()
    try:
        header = yaml.load(parts[1], getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError:
        header = None
    if not isinstance(header, dict):
        header = {}
    notes = text[parts.end() :].rpartition(_KEPT_BELOW)[2].strip()
    return header, notes


def _foreign_configs(header: dict[str, Any], key: str, manifest: Manifest) -> list[Any]:
    """A header's entries for configs that another tool wrote."""
    listed = header.get(key) or []
    if not isinstance(listed, list):
        listed = [listed]
    items = [item for item in listed if isinstance(item, dict)]
    return [item for item in items if item.get("config_name", "default") not in manifest.configs]


def _licence_fields(licence: str) -> dict[str, str]:
    """The Hub takes only its own identifiers. Any other licence needs a name and a link."""
    if licence in LINK_OF_LICENCE:
        link = LINK_OF_LICENCE[licence]
        return {"license": "other", "license_name": licence, "license_link": link}
    if licence in LICENCES:
        return {"license": licence}
    return {"license": UNSTATED}


def _header(manifest: Manifest, previous: dict[str, Any]) -> str:
    import yaml

    header: dict[str, Any] = {
        **_licence_fields(licence_of(manifest)),
        "task_categories": ["question-answering"],
        "tags": ["long-context", "benchmark", "longneedle"],
        "configs": [_config(name, entry) for name, entry in manifest.configs.items()],
        "dataset_info": [
            {"config_name": name, "features": _features(entry.columns)}
            for name, entry in manifest.configs.items()
        ],
    }
    for key in ("configs", "dataset_info"):
        header[key] += _foreign_configs(previous, key, manifest)
    return yaml.dump(header, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False)


def _as_text(value: object) -> str:
    """A manifest's text, inert in Markdown and HTML."""
    return _escaped(_one_line(value))


def _as_prose(value: object) -> str:
    """`_as_text`, but code in backticks stays code."""
    pieces = []
    for piece in _CODE_SPAN.split(_one_line(value)):
        if not _CODE_SPAN.fullmatch(piece):
            piece = _escaped(piece)
        pieces.append(piece)
    return "".join(pieces)


def _one_line(value: object) -> str:
    return " ".join(str(value).split())


def _escaped(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", text)
    return re.sub(r"^([0-9]+)([.)] )", r"\1\\\2", text)  # "1. " would open a numbered list.


def _as_python(value: str | list[str]) -> str:
    """A manifest's text as a Python literal that cannot end the code block around it."""
    return json.dumps(value).replace("`", "\\u0060")


@cache
def _template(name: str) -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("longneedle.store", ""),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = _as_text
    environment.filters["prose"] = _as_prose
    environment.filters["python"] = _as_python
    environment.filters["lines"] = str.splitlines
    return environment.get_template(name)


def _section(manifest: Manifest, suite: str, release: Release | None) -> _Section:
    about = manifest.suites.get(suite, About(suite))
    entries = [entry for entry in manifest.configs.values() if entry.recipe.suite == suite]
    # Configs are in natural order, so the first is among the shortest.
    example = next((entry.example for entry in entries if entry.example), None)
    headline = about.headline
    if headline is None or not all(map(has_module, headline.metrics)):
        return _Section(about, example, "", [])
    drawn = any(entry.recipe.images for entry in entries)
    columns = ["answers", "metric", "metric_kwargs", *headline.levels, *headline.metric_columns]
    code = _template("card_code.py.jinja").render(
        title=about.title,
        headline=headline,
        columns=columns,
        drawn=drawn,
        release=release,
        metrics_folder=METRICS_FOLDER,
        least_answered=LEAST_ANSWERED,
    )
    packages = packages_for(headline.metrics)
    if drawn:
        packages.append("pillow")
    return _Section(about, example, code, packages)


def render_card(
    manifest: Manifest,
    previous_header: dict[str, Any],
    kept_text: str,
    release: Release | None = None,
) -> str:
    """The card of a folder, or with `release`, of the dataset on the Hub."""
    entries = manifest.configs
    ending = f"\n{_KEPT_BELOW}\n"
    if kept_text:
        ending += f"\n{kept_text}\n"
    if not entries:
        return f"---\nconfigs: []\n---\nA build of this dataset is under way.\n{ending}"
    suites = sorted({entry.recipe.suite for entry in entries.values()})
    notes = dict.fromkeys(note for entry in entries.values() for note in entry.notes)
    columns = dict.fromkeys(name for entry in entries.values() for name in entry.columns)
    audits = {name: entry.audit for name, entry in entries.items() if entry.audit}
    shortcuts = dict.fromkeys(name for audit in audits.values() for name in audit.shortcuts)
    body = _template("card.md.jinja").render(
        header=_header(manifest, previous_header),
        entries=entries,
        sections=[_section(manifest, suite, release) for suite in suites],
        signatures={name: signature([entry]) for name, entry in entries.items()},
        sources=sources_of(entries.values()),
        notes=list(notes),
        columns=list(columns),
        audits=audits,
        shortcuts=list(shortcuts),
        licence=licence_of(manifest),
        release=release,
        address=f"{release.repository}@{release.version}" if release else ".",
    )
    return body + ending
