"""What `run` asks: a function, a `transformers` model, an endpoint, or a system of your own."""

from longneedle.models.backend import Backend, Capabilities
from longneedle.models.base import Model, Reply, Request
from longneedle.models.function import Function
from longneedle.models.generation import GenerationSettings
from longneedle.models.openai import OpenAI
from longneedle.models.reader import Reader
from longneedle.models.replicas import Replicas
from longneedle.models.transformers import Transformers

__all__ = [
    "Backend",
    "Capabilities",
    "Function",
    "GenerationSettings",
    "Model",
    "OpenAI",
    "Reader",
    "Replicas",
    "Reply",
    "Request",
    "Transformers",
]
