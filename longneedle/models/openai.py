"""A model behind an OpenAI-compatible endpoint."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from longneedle.core.arguments import check_count
from longneedle.core.errors import LongneedleError, require
from longneedle.core.names import names_a_model
from longneedle.models.backend import Adaptation, Backend, Capabilities, PrefixCaching
from longneedle.models.background import concurrently, start
from longneedle.models.base import Reply, Request, checked_stop_strings
from longneedle.models.client import CONNECT_SECONDS, open_client
from longneedle.models.endpoint import OPENAI_URL, Endpoint
from longneedle.models.generation import GenerationSettings, settings_of_request
from longneedle.models.redaction import Redactor, redacted_fields, secrets_in
from longneedle.models.request_limits import RequestLimits
from longneedle.models.server_errors import Fault, classify
from longneedle.models.server_info import Get, ask_for_served_model, ask_for_window, is_llama_cpp
from longneedle.models.traffic import Traffic
from longneedle.models.wire import MODES, Completion, body_of, path_of
from longneedle.sources.json_values import parse_json

log = logging.getLogger("longneedle")

T = TypeVar("T")
_NOTE_FOR_REFUSED_FIELD = {
    "max_tokens": "The server refuses max_tokens, so max_completion_tokens is sent.",
    "temperature": "The server refuses temperature 0, so replies are sampled at its default.",
    "stream_options": "The server refuses stream_options, so it may not count tokens.",
}
_CONNECTION_FAILED = Fault("retry", "the connection failed", timed_out=True)


class OpenAI(Backend):
    """A model behind an OpenAI-compatible endpoint, asked at temperature 0.

    Args:
        name: The model's name on the server.
        api_url: The endpoint, which usually ends in /v1.
        api_key: The default is the variable LONGNEEDLE_API_KEY. OPENAI_API_KEY is for OpenAI, the
            host in OPENAI_BASE_URL and loopback only. A key is never stored.
        mode: "chat", or "completion" for a base model.
        extra: More request fields. A value of None removes a field.
        template_options: Keywords for the server's chat template.
        stop: Texts at which a reply ends.
        trust_prompts: Do not check whether the server cuts prompts, as for a retrieval system.
        prefix_cache: Send rows that begin alike after the first of them, to hit the server's cache.
        stream: Whether to stream replies, for gateways that cut silent requests.
        concurrency: How many requests are in flight at a time.
        retries: How often a failed request is sent again.
        timeout: The seconds that one request may take.

    Raises:
        LongneedleError: If the address, the mode or the key is malformed.
    """

    def __init__(
        self,
        name: str,
        api_url: str = OPENAI_URL,
        *,
        api_key: str | None = None,
        mode: str = "chat",
        extra: Mapping[str, Any] | None = None,
        template_options: Mapping[str, Any] | None = None,
        stop: str | Sequence[str] = (),
        trust_prompts: bool = False,
        prefix_cache: bool = True,
        stream: bool = False,
        concurrency: int = 8,
        retries: int = 4,
        timeout: float = 600,
    ) -> None:
        if mode not in MODES:
            raise LongneedleError(f"The mode must be chat or completion, not {mode!r}.")
        check_count("concurrency", concurrency)
        self._name = name
        self._endpoint = Endpoint(api_url, api_key)
        self._url = self._endpoint.base_url
        self._host = self._endpoint.host
        self._mode = mode
        self._extra = dict(extra or {})
        if template_options:
            self._extra["chat_template_kwargs"] = dict(template_options)
        if stop:
            self._extra["stop"] = checked_stop_strings(stop)
        # Azure has the model's name in the path, and that is no secret.
        secrets = {*self._endpoint.secrets(), *secrets_in(self._extra)} - {name}
        self._redactor = Redactor(secrets)
        self._trust_prompts = trust_prompts
        self._prefix_cache = prefix_cache
        self._stream = stream
        self._concurrency = concurrency
        self._retries = max(retries, 0)
        self._timeout = timeout
        self._limits = RequestLimits()
        self._has_reached_server = False
        self._refused_fields: set[str] = set()

    @property
    def identity(self) -> Mapping[str, Any]:
        """It asks the server each time, since that may have been restarted with another model."""
        served = self._ask_the_server(lambda get: ask_for_served_model(get, self._url, self._name))
        return {
            "model": self._name,
            **self._endpoint.identity(),
            "served": self._redactor.in_reply(served.name, prompt=""),
            "served_files": self._redactor.in_reply(served.files, prompt=""),
            "mode": self._mode,
            "extra": redacted_fields(self._extra),
        }

    @property
    def name(self) -> str:
        return self._name

    @property
    def generation(self) -> GenerationSettings:
        return settings_of_request(self._mode, self._extra)

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            tokenizer=self._name if names_a_model(self._name) else None,
            may_cut_prompts=not self._trust_prompts,
            may_cut_replies=True,
            chat=self._mode == "chat",
            template_options=self._extra.get("chat_template_kwargs") or {},
            prefix_caching="many prompts" if self._prefix_cache else "none",
        )

    @property
    def notes(self) -> list[str]:
        """What it has had to change in its requests so far, in words."""
        return [adaptation.note for adaptation in self.adaptations()]

    def adaptations(self) -> Sequence[Adaptation]:
        fields = sorted(self._refused_fields)
        return [Adaptation(_NOTE_FOR_REFUSED_FIELD[field], field) for field in fields]

    def check(self, request: Request) -> None:
        self._body(request)

    def served_window(self) -> int | None:
        if self._trust_prompts:  # A retrieval system takes more than its model's window.
            return None
        return self._ask_the_server(lambda get: ask_for_window(get, self._url, self._name))

    def served_caching(self) -> PrefixCaching:
        if self._prefix_cache and self._ask_the_server(lambda get: is_llama_cpp(get, self._url)):
            return "a prompt a slot"
        return self.capabilities.prefix_caching

    def _ask_the_server(self, ask: Callable[[Get], Coroutine[Any, Any, T]]) -> T:
        async def get(url: str) -> str:
            try:
                return await asyncio.wait_for(client.get(url, cast_to=str), CONNECT_SECONDS)
            except (self._openai.APIError, asyncio.TimeoutError):
                return ""

        with open_client(self._endpoint, self._timeout, self._redactor) as client:
            return start(ask(get)).result()

    def replies(self, requests: Iterator[Request]) -> Iterator[Reply]:
        traffic = Traffic(self._host, self._concurrency)

        async def ask(batch: list[Request]) -> list[Reply]:
            [request] = batch
            async with traffic.turn_of(request):
                try:
                    return [await self._ask(client, traffic, request)]
                except LongneedleError as error:
                    traffic.stop(error)
                    raise

        try:
            with open_client(self._endpoint, self._timeout, self._redactor) as client:
                yield from concurrently(ask, requests, self._concurrency)
        finally:
            self._concurrency = traffic.slots

    @property
    def _openai(self) -> Any:
        return require("openai", "run")

    def _body(self, request: Request) -> dict[str, Any]:
        extra = self._extra
        if self._stream:
            extra = {"stream": True, "stream_options": {"include_usage": True}} | extra
        body = body_of(request, self._name, self._mode, extra)
        if "max_tokens" in self._refused_fields and "max_tokens" in body:
            body["max_completion_tokens"] = body["max_tokens"]
        return {field: value for field, value in body.items() if field not in self._refused_fields}

    async def _ask(self, client: Any, traffic: Traffic, request: Request) -> Reply:
        """Send a request until it is answered, or until trying again is pointless."""
        refusal = self._limits.refusal(request)
        if refusal:
            return refusal
        failures = 0
        rate_limits = 0
        while True:
            async with traffic.slot():
                slots = traffic.slots
                began = time.monotonic()
                body = self._body(request)
                outcome = await self._try_once(client, request.id, body)
            if isinstance(outcome, Reply):
                traffic.note_answer()
                seconds = round(time.monotonic() - began, 3)
                return msgspec.structs.replace(self._redacted(outcome, request), seconds=seconds)
            fault = outcome._replace(detail=self._redactor.in_message(outcome.detail)).shortened()
            if fault.kind == "wrong_key":
                fault = fault._replace(kind="fatal", advice=self._endpoint.advice_on_key())
            if fault.kind == "fatal":
                raise LongneedleError(f"{self._host} answered {fault.detail} {fault.advice}")
            if fault.kind == "adapt" and fault.field in body:
                self._leave_out(fault.field)
            elif fault.kind == "crowded" and slots > 1:
                traffic.halve_slots(slots)
            elif fault.kind == "wait" and self._retries:
                rate_limits += 1
                traffic.pause_all(fault, rate_limits)
            elif fault.kind in ("retry", "crowded") and failures < self._retries:
                failures += 1
                await traffic.before_retry(fault, failures)
            elif not self._has_reached_server:
                raise LongneedleError(
                    f"Cannot connect to {self._host}. Check `api_url=` and the server."
                )
            else:
                self._limits.learn(request, fault)
                return fault.as_reply(request.id)

    def _redacted(self, reply: Reply, request: Request) -> Reply:
        prompt = request.text
        return msgspec.structs.replace(
            reply,
            prediction=self._redactor.in_reply(reply.prediction, prompt),
            reasoning=self._redactor.in_reply(reply.reasoning, prompt),
            model=self._redactor.in_reply(reply.model, prompt=""),
            detail=self._redactor.in_message(reply.detail),
        )

    def _leave_out(self, field: str) -> None:
        if field not in self._refused_fields:
            log.warning(_NOTE_FOR_REFUSED_FIELD[field])
        self._refused_fields.add(field)

    async def _try_once(self, client: Any, row_id: str, body: dict[str, Any]) -> Reply | Fault:
        openai = self._openai
        streamed = bool(body.get("stream"))
        send = self._send_streamed if streamed else self._send
        try:
            # The client's own timeout is for each read, which a trickling server never trips.
            completion = await asyncio.wait_for(send(client, body), self._timeout)
        except openai.APIStatusError as error:
            self._has_reached_server = True
            return classify(error.status_code, error.response.text, error.response.headers)
        except (asyncio.TimeoutError, openai.APITimeoutError) as error:
            if _never_connected(error):
                return _CONNECTION_FAILED
            self._has_reached_server = True
            return Fault("retry", f"no answer in {self._timeout:g} s", timed_out=True)
        except openai.APIConnectionError as error:
            if not _never_connected(error):
                self._has_reached_server = True
            return _CONNECTION_FAILED
        self._has_reached_server = True
        return completion.outcome(row_id, streamed=streamed)

    async def _send(self, client: Any, body: dict[str, Any]) -> Completion:
        completion = Completion()
        text = await client.post(path_of(self._mode), body=body, cast_to=str)
        try:
            completion.add(parse_json(text, Any, "the answer"))
        except LongneedleError:
            completion.fault = Fault("retry", f"not JSON: {' '.join(text.split())}")
        return completion

    async def _send_streamed(self, client: Any, body: dict[str, Any]) -> Completion:
        completion = Completion()
        chunks = await client.post(
            path_of(self._mode),
            body=body,
            cast_to=object,
            stream=True,
            stream_cls=self._openai.AsyncStream[object],
        )
        async with chunks:
            try:
                async for chunk in chunks:
                    completion.add(chunk)
            except Exception as error:  # It is an error event, a broken chunk or a cut connection.
                completion.fault = _fault_of_stream(error)
        return completion


def _never_connected(error: BaseException) -> bool:
    """The client's HTTP library differs between its versions, so its errors are known by name."""
    return "Connect" in type(error.__cause__).__name__


def _fault_of_stream(error: Exception) -> Fault:
    error_event = getattr(error, "body", None)
    if error_event:
        return classify(None, error_event)
    return Fault("retry", f"the stream broke off ({type(error).__name__})")
