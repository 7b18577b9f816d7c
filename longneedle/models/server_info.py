"""What a server says of itself: the model that it serves, its window, and if it is llama.cpp."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import msgspec

# Gives the body at a URL, or "" if there is none.
Get = Callable[[str], Awaitable[str]]


class _Meta(msgspec.Struct):
    """These are llama.cpp's fields."""

    n_ctx: int | None = None
    size: int | None = None


class _Listed(msgspec.Struct):
    id: str
    owned_by: Any = None
    root: Any = None  # What vLLM and SGLang loaded, whatever name they serve it under.
    max_model_len: int | None = None  # This is vLLM's field, and SGLang's.
    meta: _Meta | None = None


class _Listing(msgspec.Struct):
    data: list[_Listed]


class _OllamaModel(msgspec.Struct):
    name: str
    context_length: int | None = None
    digest: str = ""


class _OllamaListing(msgspec.Struct):
    models: list[_OllamaModel]


class Served(NamedTuple):
    name: str
    files: str = ""  # What the server tells of them: their path, their size or their digest.


async def ask_for_served_model(get: Get, api_url: str, model: str) -> Served:
    """A server that tells nothing is taken to serve the model that it is asked for."""
    listed = await _listed_models(get, api_url)
    # A server of one model may answer to any name.
    entry = listed[0] if len(listed) == 1 else _entry_for(model, listed)
    if entry is None:
        return Served(model)
    if entry.meta and entry.meta.size:
        return Served(entry.id, f"{entry.meta.size:,} bytes")
    if entry.root:
        return Served(entry.id, str(entry.root))
    pulled = await _ollama_model(get, api_url, "tags", entry.id)
    return Served(entry.id, pulled.digest if pulled else "")


async def ask_for_window(get: Get, api_url: str, model: str) -> int | None:
    """vLLM and llama.cpp tell it, and Ollama while the model is loaded. Others give None."""
    entry = _entry_for(model, await _listed_models(get, api_url))
    if entry is None:
        return None
    if entry.max_model_len:
        return entry.max_model_len
    if entry.meta:
        return entry.meta.n_ctx
    loaded = await _ollama_model(get, api_url, "ps", entry.id)
    return loaded.context_length if loaded else None


async def is_llama_cpp(get: Get, api_url: str) -> bool:
    return any(listed.owned_by == "llamacpp" for listed in await _listed_models(get, api_url))


async def _listed_models(get: Get, api_url: str) -> list[_Listed]:
    try:
        return msgspec.json.decode(await get(f"{api_url}/models"), type=_Listing).data
    except msgspec.DecodeError:  # Many gateways have no such route, or give it another shape.
        return []


def _entry_for(model: str, entries: list[_Listed]) -> _Listed | None:
    for entry in entries:
        if entry.id in (model, f"{model}:latest"):
            return entry
    # llama.cpp serves its one model under any name.
    if len(entries) == 1 and entries[0].meta:
        return entries[0]
    return None


async def _ollama_model(get: Get, api_url: str, route: str, name: str) -> _OllamaModel | None:
    if ":" not in name:  # Ollama lists every model as name:tag.
        return None
    body = await get(f"{api_url.removesuffix('/v1')}/api/{route}")
    try:
        models = msgspec.json.decode(body, type=_OllamaListing).models
    except msgspec.DecodeError:
        return None
    return next((model for model in models if model.name == name), None)
