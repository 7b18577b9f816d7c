"""The dataset card: what `datasets` needs to load the folder, and a stranger to use it."""

import re
from functools import cache
from importlib import resources
from typing import Any

from longneedle.rows import Columns
from longneedle.sources.licences import LICENCES, UNSTATED, strictest
from longneedle.store.manifest import Entry, Manifest, signature
from longneedle.suites import SUITE_MODULES, get_suite

CANARY = "longneedle canary 7c1f0e52-5b0d-4c8e-9a53-e2d64b7f31a9"


def licence_of(manifest: Manifest) -> str:
    entries = manifest.configs.values()
    return strictest(source.licence for entry in entries for source in entry.sources.values())


def _features(columns: Columns) -> list[dict[str, Any]]:
    return [{"name": name, **_feature(kind)} for name, kind in columns.items()]


def _feature(kind: Any) -> dict[str, Any]:
    if isinstance(kind, dict):
        return {"struct": _features(kind)}
    if isinstance(kind, list) and kind:
        return {"list": _features(kind[0]) if isinstance(kind[0], dict) else kind[0]}
    return {"dtype": kind}


def _config(name: str, entry: Entry) -> dict[str, Any]:
    # `datasets` keys its cache on the description, so the hash there keeps rows from going stale.
    files = {shard.split: re.sub("-[0-9]{5}-of-", "-*-of-", shard.path) for shard in entry.files}
    return {
        "config_name": name,
        "description": " ".join(["content hash", entry.content_hash, *entry.renderer.values()]),
        "data_files": [{"split": split, "path": path} for split, path in files.items()],
    }


def _header(manifest: Manifest) -> str:
    import yaml

    licence = licence_of(manifest)
    header: dict[str, Any] = {"license": licence if licence in LICENCES else UNSTATED}
    if licence == "adobe-research":
        link = "https://github.com/adobe-research/NoLiMa/blob/main/LICENSE"
        header = {"license": "other", "license_name": licence, "license_link": link}
    header |= {
        "task_categories": ["question-answering"],
        "tags": ["long-context", "benchmark", "longneedle"],
        "configs": [_config(name, entry) for name, entry in manifest.configs.items()],
        "dataset_info": [
            {"config_name": name, "features": _features(entry.columns)}
            for name, entry in manifest.configs.items()
        ],
    }
    return yaml.dump(header, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False)


def _as_text(value: object) -> str:
    """A manifest's text, inert in Markdown and HTML."""
    return re.sub(r"([\\`*\[\]<>|&#!])", r"\\\1", " ".join(str(value).split()))


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters["text"] = _as_text
    source = (resources.files("longneedle.store") / "card.md.jinja").read_text(encoding="utf-8")
    return environment.from_string(source)


def render_card(manifest: Manifest, repository: str = "ORG/NAME", version: str = "X.Y.Z") -> str:
    entries = manifest.configs
    if not entries:
        return "---\nconfigs: []\n---\nA build of this dataset is under way.\n"
    suites = {entry.recipe.suite for entry in entries.values()}
    sources = [pair for entry in entries.values() for pair in entry.sources.items()]
    return _template().render(
        header=_header(manifest),
        entries=entries,
        suites=[get_suite(name) for name in SUITE_MODULES if name in suites],
        signatures={name: signature([entry]) for name, entry in entries.items()},
        sources=list(dict.fromkeys(sources)),
        notes=list(dict.fromkeys(note for entry in entries.values() for note in entry.notes)),
        columns=list(dict.fromkeys(name for entry in entries.values() for name in entry.columns)),
        official=[name for name, entry in entries.items() if entry.is_official()],
        licence=licence_of(manifest),
        repository=repository,
        version=version,
        canary=CANARY,
    )
