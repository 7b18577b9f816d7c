"""LoCoMo's rows: each question with its own conversation."""

from collections.abc import Collection, Iterator

import msgspec

from longneedle.authoring import (
    LOCOMO_F1,
    ROUGE_L,
    BriefRow,
    Clues,
    Columns,
    Draft,
    Frame,
    Haystack,
    LongneedleError,
    MissingSource,
    Needle,
    Row,
    Segments,
    Settings,
    Setup,
    Task,
    Transcript,
    Unsolvable,
    Wording,
    count_prompt,
    load_wording,
    make_prompt,
    placed,
    some,
    template,
)
from longneedle.suites.locomo.conversations import (
    FILE,
    WORDING_FILE,
    Conversation,
    read_conversations,
)

CATEGORIES = {1: "multi_hop", 2: "temporal", 3: "open_domain", 4: "single_hop", 5: "adversarial"}
ANSWERABLE = (1, 2, 3, 4)
_REFUSAL = "No information available"
_PLACEHOLDERS = "context! question speaker_a? speaker_b?"


class LocomoColumns(Columns, frozen=True):
    sample_id: str
    category: int
    question: str
    evidence: list[str]
    adversarial_answer: str | None


def _turns(segments: Segments) -> dict[str, tuple[int, int]]:
    lines = zip(segments.id, segments.speaker, segments.start, segments.end, strict=True)
    return {key: (start, end) for key, speaker, start, end in lines if speaker is not None}


def segments_of(row: Row) -> Segments:
    if not (segments := row.columns(Transcript).segments):
        raise LongneedleError(f"The row {row.id} has no segments.")
    return segments


class Locomo(Task):
    columns = (LocomoColumns, Transcript)

    def __init__(
        self,
        setup: Setup,
        settings: Settings,
        categories: Collection[int],
        wording: Wording | None = None,
    ) -> None:
        self.tokenizer = setup.tokenizer.if_asked()
        self.conversations = setup.sources.require("conversations", read_conversations, FILE)
        setup.check_train_split("conversations")
        self.wording = wording or load_wording(
            setup,
            WORDING_FILE,
            "locomo",
            dict.fromkeys(("prompt", "prompt_adversarial"), _PLACEHOLDERS),
        )
        if 5 in categories and not LOCOMO_F1.score(
            self.wording["prompt_adversarial"], [_REFUSAL], {"category": 5}
        ):
            raise LongneedleError(f"prompt_adversarial must name the refusal {_REFUSAL.lower()!r}.")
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
            ][: setup.recipe.samples]
        ]
        if not self.places:
            raise MissingSource(f"The conversations have no question for {setup.recipe.config}.")
        self.splits = {settings.split: len(self.places)}
        self.row_bytes = max(len(conversation.text) for conversation in self.conversations) + 1000
        if lost := [
            f"{evidence!r} ({conversation.sample_id})"
            for conversation, turns in zip(self.conversations, self.turns, strict=True)
            for qa in conversation.questions
            for evidence in qa.evidence
            if evidence not in turns
        ]:
            setup.notes.add(f"Evidence that names no turn, whose rows are kept: {some(lost, 20)}.")

    def _counted(self, conversation: Conversation) -> list:
        if not self.tokenizer or not conversation.text:
            return []
        return Haystack(self.tokenizer, [conversation.text]).slice(0, len(conversation.text))

    def drafts(self, split: str, start: int, stop: int) -> Iterator[Draft]:
        return (self.row(*place) for place in self.places[start:stop])

    def row(self, number: int, position: int) -> Draft:
        conversation, turns = self.conversations[number], self.turns[number]
        qa = conversation.questions[position]
        adversarial = qa.category == 5
        prompt = template(self.wording["prompt_adversarial" if adversarial else "prompt"])
        frame = Frame(*prompt.around("context", conversation.speakers | {"question": qa.question}))
        spans = sorted({turns[evidence] for evidence in qa.evidence if evidence in turns})
        n_tokens = (
            count_prompt(self.tokenizer, frame, self.counted[number]) if self.tokenizer else None
        )
        evidence = [
            placed(Needle(conversation.text[start:end]), 0, len(frame.before) + start)
            for start, end in spans
        ]
        trap = None if qa.adversarial_answer is None else str(qa.adversarial_answer)
        return Draft(
            key=f"{conversation.sample_id}/{position}",
            task=CATEGORIES[qa.category],
            prompt=msgspec.structs.replace(
                make_prompt(frame, [conversation.text], n_tokens), needles=evidence
            ),
            answers=[_REFUSAL if adversarial else str(qa.answer)],
            metric=LOCOMO_F1 if adversarial else ROUGE_L,
            options={"category": 5} if adversarial else {},
            max_new_tokens=self.reply_room,
            columns=[
                LocomoColumns(conversation.sample_id, qa.category, qa.question, qa.evidence, trap),
                Transcript(conversation.segments),
            ],
        )


def cluster(row: BriefRow) -> str:
    return row.columns(LocomoColumns).sample_id


def solve(row: Row, clues: Clues) -> None:
    """No program can answer these; this checks that the question and its evidence are there."""
    before, context, after = row.split_context()
    columns = row.columns(LocomoColumns)
    if columns.question.strip() not in before + after:
        raise Unsolvable("the question is not in the prompt")
    turns, listed = _turns(segments_of(row)), {needle.text for needle in row.needles}
    for evidence in columns.evidence:
        if evidence in turns and context[slice(*turns[evidence])] not in listed:
            raise Unsolvable(f"the evidence {evidence} is not among the needles")
