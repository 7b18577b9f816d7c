"""Finds a tokenizer by name or path, or again from what a manifest recorded."""

import base64
import json
import os
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec

from longneedle.core.errors import LongneedleError, brief, unknown
from longneedle.core.hashing import sha256
from longneedle.core.names import HUB_ID
from longneedle.sources.files import cache_folder
from longneedle.sources.json_values import read_json
from longneedle.sources.text_files import read_text
from longneedle.text.anchors import TIKTOKEN_ENCODINGS
from longneedle.text.chat import ChatTemplate
from longneedle.text.rank_files import RANK_FILES, is_rank_file
from longneedle.text.tokenizer import (
    JsonTokenizer,
    RankTokenizer,
    TiktokenTokenizer,
    Tokenizer,
    TokenizerRecord,
)

_WAYS = "a tiktoken encoding, a Hub model id (org/name), or a tokenizer.json or its folder"
_TIKTOKEN_WAIT_SECONDS = 30
_VOCABULARY_FILES = ("tokenizer.json", *RANK_FILES)
_TEMPLATE_FILES = ("tokenizer_config.json", "chat_template.jinja", "chat_template.json")
FileFinder = Callable[[str], Path | None]


def load_tokenizer(given: object, chat_template: bool = False) -> Tokenizer:
    """Load a tokenizer from a name, a path or a `transformers`, `tokenizers` or tiktoken object."""
    if type(given).__module__.startswith("tiktoken"):
        given = getattr(given, "name", None)
    if not isinstance(given, str | os.PathLike):
        return _from_object(given, chat_template)
    name = os.fspath(given)
    if name in TIKTOKEN_ENCODINGS:
        if chat_template:
            raise LongneedleError(
                f"`chat_template=True` needs a model's tokenizer, and {name} has no template. "
                "Add `tokenizer=` with a Hub model id or a model folder."
            )
        return _tiktoken(name)
    path = Path(os.path.expanduser(name))
    if os.path.exists(path):
        return _from_path(path, chat_template)
    model, _, revision = name.partition("@")
    if HUB_ID.fullmatch(model) and not name.endswith(".json"):
        return _from_hub(model, revision or None, chat_template)
    raise unknown("tokenizer", name, TIKTOKEN_ENCODINGS, f"`tokenizer=` takes {_WAYS}.")


def recorded_tokenizer(record: TokenizerRecord, given: object = None) -> Tokenizer:
    """The tokenizer of a manifest. Its name there is never taken for a path."""
    chat_template = record.chat_template_sha256 is not None
    kept = _kept_copy(record)
    if given not in (None, ""):
        tokenizer = load_tokenizer(given, chat_template)
    elif record.kind == "tiktoken" and record.name in TIKTOKEN_ENCODINGS:
        tokenizer = _tiktoken(record.name)
    elif record.kind == "hub" and HUB_ID.fullmatch(record.name):
        tokenizer = _from_hub(record.name, record.revision, chat_template)
    elif kept.is_dir():
        tokenizer = _from_path(kept, chat_template)
    else:
        raise LongneedleError(
            f"The rows were counted with a tokenizer file (SHA-256 {record.sha256}). "
            "Give it with `tokenizer=PATH`."
        )
    found = tokenizer.record
    if (found.sha256, found.chat_template_sha256) != (record.sha256, record.chat_template_sha256):
        part = "tokenizer" if found.sha256 != record.sha256 else "tokenizer's chat template"
        raise LongneedleError(
            f"The {part} differs from the one that counted these rows ({record.name}, SHA-256 "
            f"{record.sha256}). Give that one with `tokenizer=`."
        )
    return tokenizer


@cache
def _tiktoken(name: str) -> Tokenizer:
    import tiktoken

    # tiktoken downloads with no timeout, so a silent network would hang it for good.
    outcome: list[Any] = []

    def load() -> None:
        try:
            outcome.append(tiktoken.get_encoding(name))
        except Exception as error:
            outcome.append(error)

    thread = threading.Thread(target=load, daemon=True)
    thread.start()
    thread.join(_TIKTOKEN_WAIT_SECONDS)
    if not outcome or isinstance(outcome[0], Exception):
        raise LongneedleError(
            f"tiktoken could not download the vocabulary of {name}. Set TIKTOKEN_CACHE_DIR to a "
            "folder that holds it, or pass `tokenizer=` with a Hub model id (such as "
            "HuggingFaceTB/SmolLM2-135M-Instruct) or the path of a tokenizer.json."
        )
    vocabulary = b"\n".join(map(base64.b64encode, outcome[0].token_byte_values()))
    return TiktokenTokenizer(outcome[0], TokenizerRecord("tiktoken", name, sha256(vocabulary)))


def _from_path(path: Path, chat_template: bool) -> Tokenizer:
    def find(file: str) -> Path | None:
        if path.is_dir():
            found = path / file
        elif file == "tokenizer.json":  # A file that is named is the tokenizer, whatever its name.
            found = path
        else:
            found = path.with_name(file)
        return found if found.is_file() else None

    tokenizer = _from_files("file", "file", find, chat_template, str(path))
    _keep_copy(tokenizer.record, find)
    return tokenizer


def _from_object(given: Any, chat_template: bool) -> Tokenizer:
    """An object is saved as files and read back, so that it is recorded like any other."""
    template = getattr(given, "chat_template", None)
    given = getattr(given, "tokenizer", given)  # A processor holds one, and its own template.
    backend = getattr(given, "backend_tokenizer", given)
    if not hasattr(backend, "to_str"):
        raise LongneedleError(
            f"A {type(given).__name__} cannot count tokens here. Give {_WAYS}, or a tokenizer "
            "object of `tokenizers` or a fast one of `transformers`."
        )
    config = dict(getattr(given, "special_tokens_map", {}))
    config["chat_template"] = template or getattr(given, "chat_template", None)
    with tempfile.TemporaryDirectory(prefix=f"{type(given).__name__}-") as folder:
        Path(folder, "tokenizer.json").write_text(backend.to_str(), encoding="utf-8")
        Path(folder, "tokenizer_config.json").write_text(json.dumps(config, default=str))
        return _from_path(Path(folder), chat_template)


def _kept_copy(record: TokenizerRecord) -> Path:
    return cache_folder() / "tokenizers" / sha256(f"{record.sha256}{record.chat_template_sha256}")


def _keep_copy(record: TokenizerRecord, find: FileFinder) -> None:
    """A manifest holds no path, so `verify` finds a tokenizer file here, by its checksum."""
    kept = _kept_copy(record)
    partial = kept.with_suffix(f".{os.getpid()}")
    if kept.exists():
        return
    try:
        partial.mkdir(parents=True)
        for file in (*_VOCABULARY_FILES, *_TEMPLATE_FILES):
            found = find(file)
            if found:
                (partial / file).write_bytes(found.read_bytes())
        partial.rename(kept)
    except OSError:
        pass  # Without the copy, `verify` asks for the tokenizer.


def _from_hub(model: str, revision: str | None, chat_template: bool) -> Tokenizer:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    def find(file: str) -> Path | None:
        nonlocal revision
        try:
            path = Path(hf_hub_download(model, file, revision=revision))
            revision = path.parent.name  # The cache names a snapshot's folder by its commit.
            return path
        except Exception as error:  # The Hub client's errors share no base class across versions.
            unreachable = isinstance(error, LocalEntryNotFoundError)
            if isinstance(error, EntryNotFoundError) and not unreachable:
                return None
            if unreachable and file == "chat_template.jinja":
                return None  # This allows work offline, as most models have no such file.
            raise LongneedleError(
                f"Could not get {file} of the Hub model {model!r}, and no such path exists: "
                f"{brief(error)}. `tokenizer=` takes {_WAYS}."
            ) from None

    tokenizer = _from_files("hub", model, find, chat_template, model)
    tokenizer.record = msgspec.structs.replace(tokenizer.record, revision=revision)
    return tokenizer


def _from_files(
    kind: Literal["hub", "file"], name: str, find: FileFinder, chat_template: bool, where: str
) -> Tokenizer:
    path = next(filter(None, map(find, _VOCABULARY_FILES)), None)
    if path is None:
        raise LongneedleError(
            f"{where} has no tokenizer.json, tekken.json or tiktoken.model. `tokenizer=` takes "
            f"{_WAYS}."
        )
    text = read_text(path)
    chat = None
    chat_checksum = None
    if chat_template:
        chat = _chat_template(find, where)
        chat_checksum = sha256(msgspec.json.encode(vars(chat)))
    record = TokenizerRecord(kind, name, sha256(text), chat_checksum)
    try:
        if path.name in RANK_FILES or is_rank_file(text):
            added = _json_file(find, "tokenizer_config.json").get("added_tokens_decoder", {})
            return RankTokenizer(text, [token["content"] for token in added.values()], record, chat)
        return JsonTokenizer(text, record, chat)
    except Exception as error:  # `tokenizers` raises a bare Exception.
        raise LongneedleError(
            f"{where} is not a usable tokenizer.json: {brief(error)}. `tokenizer=` takes {_WAYS}."
        ) from None


def _json_file(find: FileFinder, name: str) -> dict[str, Any]:
    path = find(name)
    if path is None:
        return {}
    return read_json(path, dict[str, Any])


def _chat_template(find: FileFinder, where: str) -> ChatTemplate:
    config = _json_file(find, "tokenizer_config.json")
    source = _template_source(find, config)
    if not isinstance(source, str):
        raise LongneedleError(
            f"{where} has no chat template. Use an instruction-tuned model's tokenizer, "
            "or leave out `chat_template=True`."
        )
    special_tokens = {}
    for key, token in sorted(config.items()):
        if isinstance(token, dict):
            token = token.get("content")
        if key.endswith("_token") and isinstance(token, str):
            special_tokens[key] = token
    return ChatTemplate(source, special_tokens)


def _template_source(find: FileFinder, config: dict[str, Any]) -> object:
    """A template has its own file, or is in the config, or is in a processor's file."""
    own_file = find("chat_template.jinja")
    if own_file:
        return read_text(own_file)
    source = config.get("chat_template")
    if source is None:
        source = _json_file(find, "chat_template.json").get("chat_template")
    # A model with several templates has them by name, in a list or in a dict.
    if isinstance(source, list):
        source = {item.get("name"): item.get("template") for item in source if type(item) is dict}
    if isinstance(source, dict):
        return source.get("default")
    return source
