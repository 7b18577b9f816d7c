"""How a server's reply ended, where its finish reason alone would mislead."""

import msgspec

from longneedle.models.base import Reply

EMPTY_REPLY = "the server's reply is empty"
_COUNTING_ERROR = 2  # A server's count of a reply that filled its budget may be this much short.
_PARSER_ADVICE = (
    "Some replies ended by themselves, with all their text filed as reasoning. The server's "
    "reasoning parser may not suit this model or its chat template. Fix that, and run again."
)


def is_empty(reply: Reply) -> bool:
    """Whether a reply ended with no text at all. A server that is in trouble gives such replies."""
    return reply.status == "ok" and not (reply.prediction + reply.reasoning).strip()


def with_parser_advice(reply: Reply) -> Reply:
    """A reasoning parser that waits for a mark which never comes keeps the answer too."""
    if reply.status == "ok" and reply.reasoning.strip() and not reply.prediction.strip():
        return msgspec.structs.replace(reply, advice=_PARSER_ADVICE)
    return reply


def with_ending_checked(
    reply: Reply, max_tokens: float, window: int | None = None, our_count: int | None = None
) -> Reply:
    """Mark a reply that was cut off before `max_tokens`, and so by the context window.

    llama.cpp stops when its slot is full, and vLLM lowers `max_tokens` to what is left. Both give
    the finish reason of a reply that has used its budget.

    Args:
        reply: The server's reply.
        max_tokens: The budget that the request gave.
        window: The context window that the server states, if it states one.
        our_count: The prompt's length, for a server that does not count it.
    """
    if reply.status != "cut_off" or reply.prompt_cut:
        return reply
    prompt_tokens = reply.prompt_tokens or our_count or 0
    written = reply.completion_tokens
    if written and written >= max_tokens:
        return reply
    if window and prompt_tokens + max_tokens > window:
        return ended_by_window(reply, window)
    if written and written < max_tokens - _COUNTING_ERROR:
        return ended_by_window(reply, reply.prompt_tokens and reply.prompt_tokens + written)
    return reply


def ended_by_window(reply: Reply, window: int | None) -> Reply:
    size = f" of {window:,} tokens" if window else ""
    return msgspec.structs.replace(
        reply,
        status="too_long",
        detail=f"the context window{size} ended the reply",
        window=window,
        reply_cut=True,
    )
