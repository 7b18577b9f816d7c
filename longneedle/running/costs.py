"""What a run would send and cost, for a dry run."""

from collections.abc import Iterator, Mapping, Sequence

from longneedle.core.rows import BriefRow
from longneedle.models.asking import Asking
from longneedle.render.drawn_rows import drawing_of
from longneedle.results.usage import Price, money
from longneedle.running.job import Job
from longneedle.running.schedule import Schedule
from longneedle.scoring.aggregate import grouped


def cost_lines(job: Job) -> Iterator[str]:
    """A line for each config, their total, and warnings of rows that would not fit."""
    asking = job.setup.asking
    capabilities = job.setup.model.capabilities
    price = job.price
    window = job.window or capabilities.window
    pending = job.pending()

    def fits(row: BriefRow, reply_room: int) -> bool:
        return not window or (asking.prompt_tokens(row) or 0) + reply_room <= window

    sent = [row for row in pending if fits(row, asking.reply_room(row))]
    schedule = Schedule(job.dataset, asking, capabilities.prefix_caching)
    shared = {planned.id: planned.shared for planned in schedule.plan(sent)}
    by_config = grouped(sent, lambda row: row.config)
    for config in job.entries:
        yield f"{config}: {_cost(by_config.get(config, []), shared, asking, price)}"
    yield f"in all: {_cost(sent, shared, asking, price)}"

    unsent = len(pending) - len(sent)
    if unsent:
        misfits = f"{unsent:,} rows do not fit the window of {window:,}"
        yield f"warning: {misfits}, and would not be sent."
    lacking_only_room = sum(fits(row, 1) for row in pending) - len(sent)
    if lacking_only_room:
        yield (
            f"warning: in {lacking_only_room:,} of them only the room for the reply overflows the "
            "window. Lower `max_new_tokens=`, or build with `settings['max_new_tokens']` or "
            "`headroom=`."
        )
    rows_grow = any(
        row.target_tokens and asking.reply_room(row) > row.max_new_tokens for row in sent
    )
    if rows_grow and not window:
        yield (
            "warning: `max_new_tokens=` takes rows past their length, which overflows a window of "
            "just that length. Build with `settings['max_new_tokens']` to keep the room inside it."
        )


def _cost(
    rows: Sequence[BriefRow], shared: Mapping[str, float], asking: Asking, price: Price | None
) -> str:
    """`shared` is the share of each row's prompt that the row before it has too."""
    sizes = {row.id: asking.prompt_tokens(row) or 0 for row in rows}
    prompt_tokens = sum(sizes.values())
    cached_tokens = round(sum(shared[row_id] * size for row_id, size in sizes.items()))
    reply_tokens = sum(map(asking.reply_room, rows))
    line = f"{len(rows):,} rows, {_prompts(rows, asking)}, up to {reply_tokens:,} reply tokens"
    if price:
        least = price.of(prompt_tokens, cached_tokens)
        most = price.of(prompt_tokens, reply_tokens=reply_tokens)
        line += f"; it costs {money(least)} to {money(most)}"
    if cached_tokens:
        line += (
            f"; about {cached_tokens:,} tokens ({cached_tokens / prompt_tokens:.0%}) can be cached"
        )
    return line


def _prompts(rows: Sequence[BriefRow], asking: Asking) -> str:
    text = f"{sum(row.n_tokens or 0 for row in rows):,} prompt tokens"
    uncounted = sum(row.n_tokens is None for row in rows)
    if uncounted:
        text += f" (and {uncounted:,} rows built with no tokenizer)"
    drawings = list(filter(None, map(drawing_of, rows)))
    if drawings and not asking.text_only:
        pages = sum(drawing.n_pages for drawing in drawings)
        visual_tokens = sum(drawing.visual_tokens for drawing in drawings)
        text += f" as text, sent as {pages:,} pages of about {visual_tokens:,} visual tokens"
    return text
