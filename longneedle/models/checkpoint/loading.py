"""A model with its tokenizer or processor, from a Hub id, a folder or objects."""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from longneedle.core.errors import LongneedleError, brief, require

# These options of `from_pretrained` say where the files are, so the tokenizer needs them too.
_FILE_OPTIONS = (
    "revision",
    "code_revision",
    "trust_remote_code",
    "token",
    "cache_dir",
    "subfolder",
    "local_files_only",
    "gguf_file",
)
# The first of these that knows a config loads it, so a model that can see is loaded whole.
_AUTO_CLASSES = (
    "AutoModelForImageTextToText",
    "AutoModelForCausalLM",
    "AutoModelForMultimodalLM",
    "AutoModelForSeq2SeqLM",
)
_DTYPES = ("auto", "float32", "bfloat16", "float16", "float64")


@dataclass
class Checkpoint:
    model: Any
    tokenizer: Any
    processor: Any  # It is None for a model that is sent text only.
    origin: str  # The Hub id or folder, or "" for a model that was made in memory.
    processor_name: str = ""  # Where the processor was loaded from, with any @revision.
    why_no_pages: str = "This model"  # The subject of the error that refuses a row with pages.

    @property
    def can_see(self) -> bool:
        return _can_see(self.model)


def load_checkpoint(model: Any, tokenizer: Any, options: Mapping[str, Any]) -> Checkpoint:
    """`tokenizer` may be a processor. Either may be a name, and `tokenizer` may be None."""
    require("torch", "transformers")
    library = require("transformers", "transformers")
    model = unwrapped(model)
    origin = _origin_of(model)
    if tokenizer is None and not origin:
        raise LongneedleError("This model has no name to find its tokenizer by. Pass `tokenizer=`.")
    # With no answer given, `transformers` would ask at the terminal whether to run a model's code.
    options = {"trust_remote_code": False, **options}
    if _is_name(model):
        with _explaining_failure(origin, options):
            model = _load_model(library, origin, options)
    elif options.keys() - set(_FILE_OPTIONS):
        raise LongneedleError("This model is loaded already. Leave out `model_options`.")
    if tokenizer is None:
        return _with_files_of(library, model, origin, origin, _file_options(options))
    if _is_name(tokenizer):
        trust = {"trust_remote_code": options["trust_remote_code"]}
        return _with_files_of(library, model, origin, os.fspath(tokenizer), trust)
    if isinstance(tokenizer, library.ProcessorMixin):
        return Checkpoint(model, tokenizer.tokenizer, tokenizer, origin)
    if _can_see(model):
        return Checkpoint(
            model, tokenizer, None, origin, why_no_pages="A tokenizer, unlike a processor,"
        )
    return Checkpoint(model, tokenizer, None, origin)


def unwrapped(model: Any) -> Any:
    """The model inside the wrappers that training puts around it."""
    torch = sys.modules.get("torch")
    if torch is None:
        return model
    while isinstance(model, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        model = model.module
    return model


def _is_name(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def _origin_of(model: Any) -> str:
    if _is_name(model):
        return os.fspath(model)
    if not hasattr(model, "generate") or not hasattr(model, "config"):
        raise LongneedleError(f"A {type(model).__name__} is not a `transformers` model.")
    return getattr(model, "name_or_path", "")


def _file_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in _FILE_OPTIONS if name in options}


def _load_model(library: Any, name: str, options: Mapping[str, Any]) -> Any:
    options = {"device_map": "auto", **options}
    older_spelling = options.pop("torch_dtype", None)
    dtype = options.setdefault("dtype", older_spelling or _default_dtype(options["device_map"]))
    if isinstance(dtype, str) and dtype not in _DTYPES:
        raise LongneedleError(f"`model_options['dtype']` is one of {', '.join(_DTYPES)}.")
    config = library.AutoConfig.from_pretrained(name, **_file_options(options))
    return _auto_class(library, config).from_pretrained(name, **options)


def _default_dtype(device_map: Any) -> str:
    """Where bfloat16 is only emulated, as on most CPUs, it is several times slower than float32."""
    import torch

    if device_map == "cpu":
        return "float32"
    if torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False):
        return "auto"
    if torch.backends.mps.is_available():
        return "auto"
    return "float32"


def _auto_class(library: Any, config: Any) -> Any:
    own_code = getattr(config, "auto_map", None) or {}
    names = list(_AUTO_CLASSES)
    if config.is_encoder_decoder:  # The causal class of such a model is its decoder alone.
        names.remove("AutoModelForCausalLM")
    for name in names:
        auto_class = getattr(library, name, None)
        if auto_class and (name in own_code or type(config) in auto_class._model_mapping):
            return auto_class
    if "AutoModel" in own_code:
        return library.AutoModel
    raise LongneedleError(f"A {config.model_type} model writes no text. Name a language model.")


def _can_see(model: Any) -> bool:
    from transformers import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING

    config = model.config
    is_known = type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    return is_known or hasattr(config, "vision_config")


def _with_files_of(
    library: Any, model: Any, origin: str, name: str, options: Mapping[str, Any]
) -> Checkpoint:
    why_no_pages = "This model"
    if _can_see(model):
        try:
            processor = library.AutoProcessor.from_pretrained(name, **options)
            if isinstance(processor, library.ProcessorMixin):
                pinned_name = "@".join(filter(None, [name, options.get("revision")]))
                return Checkpoint(model, processor.tokenizer, processor, origin, pinned_name)
        except Exception as error:  # Text rows need no processor, so only pages are refused.
            why_no_pages = f"The processor of {name} does not load ({brief(error)}), so the model"
    with _explaining_failure(name, options):
        tokenizer = library.AutoTokenizer.from_pretrained(name, **options)
    return Checkpoint(model, tokenizer, None, origin, why_no_pages=why_no_pages)


@contextlib.contextmanager
def _explaining_failure(name: str, options: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except LongneedleError:
        raise
    except Exception as error:  # The errors of `transformers` and the Hub share no base class.
        if "trust_remote_code" in str(error) and not options["trust_remote_code"]:
            raise LongneedleError(
                f"{name} comes with code of its own, which was not run. If you trust that code, "
                "add `model_options['trust_remote_code']=True`."
            ) from None
        what = "the name"
        if options.keys() - {"trust_remote_code"}:
            what = "the name and the model's options"
        raise LongneedleError(
            f"Cannot load {name} with transformers: {brief(error)}. Check {what}. If a server has "
            "this model, ask it through `api_url=`."
        ) from None
