"""Parsed flags, as the arguments that the library takes."""

import contextlib
import json
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from longneedle.core.errors import LongneedleError

if TYPE_CHECKING:
    from longneedle.models.backend import Backend

_LOCAL_ONLY = ("model_option", "processor_option", "batch_size", "replicas", "ray_address")


def by_name(pairs: list[tuple[str, str]], flag: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in pairs:
        if values.setdefault(name, value) != value:
            raise LongneedleError(f"{flag} gives {name} twice. Keep one; a glob names many files.")
    return values


def recipe_options(args: Namespace) -> dict[str, Any]:
    return {
        "seed": args.seed,
        "samples": args.samples,
        "tokenizer": args.tokenizer,
        "chat_template": args.chat_template,
        "official": args.official,
        "images": args.images,
        "sources": by_name(args.source, "--source"),
        "licences": by_name(args.licence, "--licence"),
        "settings": by_name(args.set, "--set"),
        "name": args.name,
        "headroom": args.headroom,
        "encoding": args.encoding,
        "generator_version": args.generator_version,
    }


def sweep_of(args: Namespace) -> dict[str, str]:
    """A key that is given twice has the values of both."""
    values: dict[str, list[str]] = {}
    for key, text in args.sweep:
        values.setdefault(key, []).append(text)
    return {key: ",".join(texts) for key, texts in values.items()}


def asking_options(args: Namespace) -> dict[str, Any]:
    from longneedle.models.asking import Asking

    return {name: getattr(args, name) for name in Asking.__struct_fields__}


def extra_fields(args: Namespace) -> dict[str, Any]:
    from longneedle.sources.json_values import parse_json

    return parse_json(args.extra, dict[str, Any], "--extra")


def model_of(args: Namespace, name: str, api_url: str | None) -> "Backend":
    options = {
        "mode": args.mode,
        "extra": extra_fields(args),
        "stop": args.stop,
        "prefix_cache": args.prefix_cache,
        "template_options": _typed_values(args.template_option, "--template-option"),
    }
    if api_url is None:
        return _local_model(args, name, options)
    return _endpoint(args, name, api_url, options)


def _local_model(args: Namespace, name: str, options: dict[str, Any]) -> "Backend":
    from longneedle import models

    if args.stream:
        raise LongneedleError("--stream is for a server. Add --api-url.")
    options = options | {
        "window": args.window,
        "model_options": _typed_values(args.model_option, "--model-option"),
        "processor_options": _typed_values(args.processor_option, "--processor-option"),
        "batch_size": args.batch_size,
    }
    if "revision" in options["model_options"]:  # A commit such as 1234567 is not a number.
        options["model_options"]["revision"] = dict(args.model_option)["revision"]
    if args.replicas or args.ray_address:
        return models.Replicas(name, args.replicas, ray_address=args.ray_address, **options)
    return models.Transformers(name, **options)


def _endpoint(args: Namespace, name: str, api_url: str, options: dict[str, Any]) -> "Backend":
    from longneedle import models

    for option in _LOCAL_ONLY:
        # In a comparison, these flags are for the model that is local.
        if args.api_url and getattr(args, option):
            raise LongneedleError(f"`{option}=` is for a local model. Drop it, or --api-url.")
    return models.OpenAI(
        name,
        api_url,
        api_key=_key_for(api_url, args),
        trust_prompts=args.trust_prompts,
        stream=args.stream,
        concurrency=args.concurrency,
        retries=args.retries,
        timeout=args.timeout,
        **options,
    )


def _key_for(api_url: str, args: Namespace) -> str | None:
    """--api-key is for the host of --api-url, and not for that of a second model."""
    from longneedle.models.endpoint import Endpoint

    if args.api_url and Endpoint(args.api_url).machine != Endpoint(api_url).machine:
        return None
    return args.api_key


def _typed_values(pairs: list[tuple[str, str]], flag: str) -> dict[str, Any]:
    """A value is read as JSON where it can be, and is text otherwise."""
    options: dict[str, Any] = by_name(pairs, flag)
    for name, text in options.items():
        if text in ("True", "False"):
            text = text.lower()
        with contextlib.suppress(ValueError):
            options[name] = json.loads(text)
    return options
