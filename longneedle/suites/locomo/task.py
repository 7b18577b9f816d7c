"""LoCoMo's rows: each question with its own conversation."""

from collections.abc import Collection, Iterator

from longneedle.errors import LongneedleError, some
from longneedle.rows import COMMON_COLUMNS, SEGMENTS, Row, split_context
from longneedle.scoring.overlap import REFUSALS
from longneedle.sources.wording import Wording, template
from longneedle.suites.base import Clues, Task, Unsolvable
from longneedle.suites.context import Context, MissingSource
from longneedle.suites.locomo.conversations import FILE, Conversation, read_conversations
from longneedle.suites.settings import Settings
from longneedle.text.haystack import Haystack
from longneedle.text.prompt import Frame, Needle, count_prompt, needle_entry, prompt_columns

CATEGORIES = {1: "multi_hop", 2: "temporal", 3: "open_domain", 4: "single_hop", 5: "adversarial"}
ANSWERABLE = (1, 2, 3, 4)
_PLACEHOLDERS = "context! question speaker_a? speaker_b?"


def _turns(segments: dict[str, list]) -> dict[str, tuple[int, int]]:
    columns = (segments[name] for name in ("id", "speaker", "start", "end"))
    return {key: (a, b) for key, speaker, a, b in zip(*columns, strict=True) if speaker is not None}


class Locomo(Task):
    columns = COMMON_COLUMNS | {
        "sample_id": "string",
        "category": "int64",
        "question": "string",
        "evidence": ["string"],
        "adversarial_answer": "string",
        "segments": SEGMENTS,
    }

    def __init__(
        self,
        context: Context,
        settings: Settings,
        categories: Collection[int],
        wording: Wording | None = None,
    ) -> None:
        self.tokenizer = context.optional_tokenizer()
        self.conversations = context.required_source("conversations", read_conversations, FILE)
        context.asks_listed_questions("conversations")
        self.wording = wording or context.wording(
            "locomo_wording.toml",
            "locomo",
            dict.fromkeys(("prompt", "prompt_adversarial"), _PLACEHOLDERS),
        )
        if 5 in categories and not any(
            refusal in self.wording["prompt_adversarial"].lower() for refusal in REFUSALS
        ):
            raise LongneedleError(f"prompt_adversarial must name the refusal {REFUSALS[0]!r}.")
        self.names = {"suite": context.recipe.suite, "config": context.name}
        self.reply_room = settings.max_new_tokens or 128
        self.turns = [_turns(conversation.segments) for conversation in self.conversations]
        self.counted = [self._counted(conversation) for conversation in self.conversations]
        self.places = [
            (number, position)
            for number, conversation in enumerate(self.conversations)
            for position in [
                position
                for position, qa in enumerate(conversation.questions)
                if qa.category in categories
            ][: context.recipe.samples]
        ]
        if not self.places:
            raise MissingSource(f"The conversations have no question for {context.recipe.config}.")
        self.splits = {settings.split: len(self.places)}
        self.row_bytes = max(len(conversation.text) for conversation in self.conversations) + 1000
        self.clues = {}
        if lost := [
            f"{evidence!r} ({conversation.sample_id})"
            for conversation, turns in zip(self.conversations, self.turns, strict=True)
            for qa in conversation.questions
            for evidence in qa.evidence
            if evidence not in turns
        ]:
            context.note(f"Evidence that names no turn, whose rows are kept: {some(lost, 20)}.")

    def _counted(self, conversation: Conversation) -> list:
        if not self.tokenizer or not conversation.text:
            return []
        return Haystack(self.tokenizer, [conversation.text]).slice(0, len(conversation.text))

    def rows(self, split: str, start: int, stop: int) -> Iterator[Row]:
        return (self.row(*place) for place in self.places[start:stop])

    def row(self, number: int, position: int) -> Row:
        conversation, turns = self.conversations[number], self.turns[number]
        qa = conversation.questions[position]
        adversarial = qa.category == 5
        prompt = template(self.wording["prompt_adversarial" if adversarial else "prompt"])
        frame = Frame(*prompt.around("context", conversation.speakers | {"question": qa.question}))
        spans = sorted({turns[evidence] for evidence in qa.evidence if evidence in turns})
        return prompt_columns(frame, [conversation.text]) | {
            "id": f"{self.names['config']}/{conversation.sample_id}/{position}",
            **self.names,
            "task": CATEGORIES[qa.category],
            "language": "en",
            "answer_prefix": "",
            "answers": [REFUSALS[0].capitalize() if adversarial else str(qa.answer)],
            "metric": "locomo_f1" if adversarial else "rouge_l",
            "metric_kwargs": '{"category": 5}' if adversarial else "{}",
            "target_tokens": None,
            "n_tokens": self.tokenizer
            and count_prompt(self.tokenizer, frame, self.counted[number]),
            "max_new_tokens": self.reply_room,
            "depth": None,
            "needles": [
                needle_entry(Needle(conversation.text[start:end]), 0, len(frame.before) + start)
                for start, end in spans
            ],
            "sample_id": conversation.sample_id,
            "category": qa.category,
            "question": qa.question,
            "evidence": qa.evidence,
            "adversarial_answer": None
            if qa.adversarial_answer is None
            else str(qa.adversarial_answer),
            "segments": conversation.segments,
        }


def solve(row: Row, clues: Clues) -> None:
    """No program can answer these; this checks that the question and its evidence are there."""
    before, context, after = split_context(row)
    if row["question"].strip() not in before + after:
        raise Unsolvable("the question is not in the prompt")
    turns, listed = _turns(row["segments"]), {needle["text"] for needle in row["needles"]}
    for evidence in row["evidence"]:
        if evidence in turns and context[slice(*turns[evidence])] not in listed:
            raise Unsolvable(f"the evidence {evidence} is not among the needles")
