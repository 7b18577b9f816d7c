"""What a server says of itself: the window that it gives a model, and whether it is llama.cpp."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

# Gives the body at a URL, or "" if there is none.
Get = Callable[[str], Awaitable[str]]


class _Meta(msgspec.Struct):
    n_ctx: int | None = None  # This is llama.cpp's field.


class _Listed(msgspec.Struct):
    id: str
    owned_by: Any = None
    max_model_len: int | None = None  # This is vLLM's field, and SGLang's.
    meta: _Meta | None = None


class _Listing(msgspec.Struct):
    data: list[_Listed]


class _Loaded(msgspec.Struct):
    name: str
    context_length: int | None = None


class _OllamaStatus(msgspec.Struct):
    models: list[_Loaded]


async def ask_for_window(get: Get, api_url: str, model: str) -> int | None:
    """vLLM and llama.cpp tell it, and Ollama while the model is loaded. Others give None."""
    api_url = api_url.rstrip("/")
    try:
        listed = _entry_for(model, await _listed_models(get, api_url))
        if listed is None:
            return None
        if listed.max_model_len:
            return listed.max_model_len
        if listed.meta:
            return listed.meta.n_ctx
        if ":" in listed.id:  # Ollama lists every model as name:tag.
            return await _ollama_window(get, api_url, listed.id)
    except msgspec.DecodeError:
        pass  # Many gateways have no such routes, or give them another shape.
    return None


async def is_llama_cpp(get: Get, api_url: str) -> bool:
    try:
        models = await _listed_models(get, api_url.rstrip("/"))
    except msgspec.DecodeError:
        return False
    return any(listed.owned_by == "llamacpp" for listed in models)


async def _listed_models(get: Get, api_url: str) -> list[_Listed]:
    return msgspec.json.decode(await get(f"{api_url}/models"), type=_Listing).data


def _entry_for(model: str, entries: list[_Listed]) -> _Listed | None:
    for entry in entries:
        if entry.id in (model, f"{model}:latest"):
            return entry
    # llama.cpp serves its one model under any name.
    if len(entries) == 1 and entries[0].meta:
        return entries[0]
    return None


async def _ollama_window(get: Get, api_url: str, model: str) -> int | None:
    root = api_url.removesuffix("/v1")
    status = msgspec.json.decode(await get(f"{root}/api/ps"), type=_OllamaStatus)
    windows = {loaded.name: loaded.context_length for loaded in status.models}
    return windows.get(model)
