"""Which way each request is answered: with others on its context, in a batch, or alone."""

import logging
from collections.abc import Generator, Iterator
from typing import Any

from longneedle.models.base import Reply, Request
from longneedle.models.checkpoint.batches import DEFAULT_ROWS, Batches
from longneedle.models.checkpoint.decoding import Decoding
from longneedle.models.checkpoint.families import why_no_lockstep
from longneedle.models.checkpoint.generating import Generation, generate_alone
from longneedle.models.checkpoint.lockstep import Lockstep
from longneedle.models.checkpoint.one_context import OneContext, takes_any_mask
from longneedle.models.checkpoint.prefix_cache import NoReuse, PrefixCache
from longneedle.models.checkpoint.prompts import Prompt, Prompter

log = logging.getLogger("longneedle")


class Answering:
    def __init__(
        self,
        model: Any,
        prompter: Prompter,
        decoding: Decoding,
        prefix_cache: PrefixCache,
        batches: Batches,
        most_questions: int,
    ) -> None:
        """`most_questions` on one context are decoded together."""
        self.prefix_cache = prefix_cache
        self._model = model
        self._prompter = prompter
        self._decoding = decoding
        self._batches = batches
        self._most_questions = most_questions
        self._notes_given: set[str] = set()

    def why_alone(self, request: Request) -> str | None:
        if request.has_images:
            return "they have pages"
        return why_no_lockstep(self._model, self._decoding)

    def replies(self, requests: Iterator[Request], window: int | None) -> Iterator[Reply]:
        self._batches.waiting.clear()  # An earlier call may have been cut short.
        for group in _on_one_context(requests, max(self._most_questions, DEFAULT_ROWS)):
            prompts = []
            for prompt in map(self._prompter.encode, group):
                if window and prompt.size + prompt.room > window:
                    yield _over_the_window(prompt, window)
                elif prompt.request.has_images:  # Many prompts' pixels may not fit in memory.
                    self._say_how_it_reads(prompt, len(group))
                    yield self._reply_alone(prompt)
                else:
                    prompts.append(prompt)
            if prompts:
                self._say_how_it_reads(prompts[0], len(group))
                yield from self._replies_to_group(prompts)
        yield from self._replies_to_all_waiting()

    def _say_how_it_reads(self, prompt: Prompt, rows_on_its_context: int) -> None:
        note = self.prefix_cache.how_it_reads(prompt)
        if note and rows_on_its_context > 1 and note not in self._notes_given:
            self._notes_given.add(note)
            log.warning(note)

    def _replies_to_group(self, prompts: list[Prompt]) -> Iterator[Reply]:
        self.prefix_cache.expect(prompts)
        if self.prefix_cache.has_a_copy_for(prompts[0]) or self.why_alone(prompts[0].request):
            yield from map(self._reply_alone, prompts)
        elif self.prefix_cache.can_be_cut and self._are_best_together(prompts):
            yield from self._replies_to_all_waiting()
            yield from self._replies_together(prompts)
        else:
            self._batches.waiting += prompts
            while self._batches.is_ready():
                yield from self._replies_to_next_batch()

    def _are_best_together(self, prompts: list[Prompt]) -> bool:
        """A batch copies the context for each row, which pays only if it holds many more rows."""
        together = min(len(prompts), self._most_questions)
        in_a_batch = self._batches.rows_that_fit(prompts[0])
        return together > 1 and 2 * together > in_a_batch and takes_any_mask(self._model)

    def _replies_together(self, prompts: list[Prompt]) -> Iterator[Reply]:
        unfinished = list(prompts)
        while len(unfinished) > 1 and self._most_questions > 1:
            taken = unfinished[: self._most_questions]
            together = OneContext(self._model, self._decoding, self.prefix_cache, taken)
            ran_out = yield from self._replies_while_memory_lasts(together.generate(), unfinished)
            if ran_out:
                self._most_questions = len(taken) // 2
        yield from map(self._reply_alone, unfinished)

    def _replies_to_all_waiting(self) -> Iterator[Reply]:
        while self._batches.waiting:
            yield from self._replies_to_next_batch()

    def _replies_to_next_batch(self) -> Iterator[Reply]:
        batch = self._batches.take()
        if len(batch) == 1:
            yield self._reply_alone(batch[0])
            return
        unfinished = list(batch)
        generations = Lockstep(self._model, self._decoding, self.prefix_cache).generate(batch)
        ran_out = yield from self._replies_while_memory_lasts(generations, unfinished)
        if ran_out:
            self._batches.halve(batch, unfinished)

    def _replies_while_memory_lasts(
        self, generations: Iterator[Generation], unfinished: list[Prompt]
    ) -> Generator[Reply, None, bool]:
        """Each row leaves `unfinished` as it ends. It returns whether memory ran out."""
        try:
            for generation in generations:
                unfinished.remove(generation.prompt)
                yield self._reply(generation)
        except (RuntimeError, MemoryError) as error:
            if not _is_out_of_memory(error):
                raise
            log.warning("Memory ran out on a batch, so batches are halved.")
            self.prefix_cache.forget()
            return True
        return False

    def _reply_alone(self, prompt: Prompt) -> Reply:
        """A row that does not fit beside a kept cache is tried once more without one."""
        ways = [self.prefix_cache]
        if not isinstance(self.prefix_cache, NoReuse):
            ways.append(NoReuse(self._model))
        for prefix_cache in ways:
            try:
                generation = generate_alone(self._model, self._decoding, prompt, prefix_cache)
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error):
                    raise
                prefix_cache.forget()
            else:
                return self._reply(generation)
        detail = f"out of memory at {prompt.size:,} tokens"
        return Reply(prompt.request.id, "", "too_long", detail, prompt.size)

    def _reply(self, generation: Generation) -> Reply:
        prompt = generation.prompt
        marks = self._prompter.marks_for(prompt.request)
        text, reasoning = self._decoding.texts(prompt.text, generation.tokens, marks)
        return Reply(
            id=prompt.request.id,
            prediction=text,
            status=self._decoding.status(generation.tokens),
            prompt_tokens=prompt.size,
            cached_tokens=generation.cached_tokens,
            completion_tokens=len(generation.tokens),
            reasoning=reasoning,
            seconds=round(generation.seconds, 3),
        )


def _on_one_context(requests: Iterator[Request], most: int) -> Iterator[list[Request]]:
    """Runs of up to `most` requests. A run is known to have ended only from the request after."""
    group: list[Request] = []
    for request in requests:
        if group and request.context_id != group[0].context_id:
            yield group
            group = []
        group.append(request)
        if len(group) == most or not request.context_id:
            yield group
            group = []
    if group:
        yield group


def _over_the_window(prompt: Prompt, window: int) -> Reply:
    needed = f"{prompt.size:,} tokens and {prompt.room:,} for the reply"
    detail = f"{needed} are over the window of {window:,}"
    return Reply(prompt.request.id, "", "too_long", detail, prompt.size, window=window)


def _is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA's error has a class of its own. The CPU's and Apple's are known by their words."""
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return "out of memory" in str(error) or "can't allocate memory" in str(error)
