"""What a run would send, for `--dry-run`."""

from collections.abc import Iterator, Sequence

from longneedle.core.rows import BriefRow
from longneedle.evaluation.asking import Asking
from longneedle.evaluation.runner import Job
from longneedle.render.drawn_rows import drawing_of
from longneedle.scoring.aggregate import grouped

Price = tuple[float, float]  # For a million prompt tokens, and a million reply tokens.


def cost_lines(job: Job, window: int | None, price: Price | None) -> Iterator[str]:
    asking, pending = job.asking, job.pending()

    def fits(row: BriefRow, room: int) -> bool:
        return not window or (asking.prompt_tokens(row) or 0) + room <= window

    sent = [row for row in pending if fits(row, asking.reply_room(row))]
    by_config = grouped(sent, lambda row: row.config)
    for config in job.run.configs:
        yield f"{config}: {_cost(by_config.get(config, []), asking, price)}"
    yield f"in all: {_cost(sent, asking, price)}"
    if skipped := len(pending) - len(sent):
        yield (
            f"warning: {skipped:,} rows do not fit the window of {window:,}, and would not be sent."
        )
    if crowded := sum(fits(row, 1) for row in pending) - len(sent):
        yield (
            f"warning: in {crowded:,} of them only the room for the reply overflows the window. "
            "Lower --max-new-tokens, or build with --set max_new_tokens=N or --headroom N."
        )
    elif not window and any(
        row.target_tokens and asking.reply_room(row) > row.max_new_tokens for row in sent
    ):
        yield (
            "warning: --max-new-tokens takes rows past their length, which overflows a window of "
            "just that length. Build with --set max_new_tokens=N to keep the room inside it."
        )


def _cost(rows: Sequence[BriefRow], asking: Asking, price: Price | None) -> str:
    replies = sum(map(asking.reply_room, rows))
    prompts = f"{sum(row.n_tokens or 0 for row in rows):,} prompt tokens"
    if uncounted := sum(row.n_tokens is None for row in rows):
        prompts += f" (and {uncounted:,} rows built with no tokenizer)"
    if not asking.text_only and (drawings := list(filter(None, map(drawing_of, rows)))):
        pages = sum(drawing.n_pages for drawing in drawings)
        visual = sum(drawing.visual_tokens for drawing in drawings)
        prompts += f" as text, sent as {pages:,} pages of about {visual:,} visual tokens"
    line = f"{len(rows):,} rows, {prompts}, up to {replies:,} reply tokens"
    if not price:
        return line
    least = sum(asking.prompt_tokens(row) or 0 for row in rows) * price[0] / 1e6
    return f"{line}; it costs {least:,.2f} to {least + replies * price[1] / 1e6:,.2f}"
