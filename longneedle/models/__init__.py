"""What `run` can ask: a function, a `transformers` model, an endpoint, or your own `Model`."""

from longneedle.models.backend import Backend, Capabilities
from longneedle.models.base import Model, Reply, Request
from longneedle.models.function import Function
from longneedle.models.openai import OpenAI
from longneedle.models.replicas import Replicas
from longneedle.models.transformers import Transformers

__all__ = [
    "Backend",
    "Capabilities",
    "Function",
    "Model",
    "OpenAI",
    "Replicas",
    "Reply",
    "Request",
    "Transformers",
]
