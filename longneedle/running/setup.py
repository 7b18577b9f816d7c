"""A model, how it is asked, and the folder for its replies, which must not hold another's."""

from dataclasses import dataclass, field
from functools import cached_property

from longneedle.core.errors import LongneedleError
from longneedle.core.rows import Row
from longneedle.models.asking import Asking
from longneedle.models.backend import Backend
from longneedle.models.base import Reply, Request
from longneedle.results.run_folder import NEW_FOLDER, RunFolder, reported_names
from longneedle.results.run_record import RunRecord
from longneedle.results.same_model import difference_in_reported_names

_GREETING = Request("greeting", [{"role": "user", "content": "Hello."}], max_new_tokens=16)


@dataclass
class RunSetup:
    model: Backend
    asking: Asking
    folder: RunFolder
    same_model: bool = False  # The user vouches that the folder's replies are this model's.
    dry_run: bool = False  # No request may be sent.
    _checked_ids: set[str] = field(default_factory=set, init=False)

    @cached_property
    def record(self) -> RunRecord:
        """It is made once, since an identity takes a request or a pass over the weights."""
        return RunRecord.of_model(self.model, self.asking)

    def check(self, row: Row) -> None:
        """Refuse a row that the model cannot be sent. A model may warn, so it sees each once."""
        if row.id not in self._checked_ids:
            self._checked_ids.add(row.id)
            self.model.check(self.asking.request(row))

    def earlier_replies(self, is_probe: bool = False) -> dict[str, Reply]:
        """The replies to go on from.

        Raises:
            LongneedleError: If the folder holds anything else.
        """
        folder = self.folder
        if not folder.exists():
            folder.check_empty()
            return {}
        if folder.record().is_probe != is_probe:
            kind = "a run, not a probe" if is_probe else "a probe"
            raise LongneedleError(f"{folder.path} is {kind}. {NEW_FOLDER}")
        replies = folder.usable_replies(self.record, self.same_model)
        if not (self.same_model or self.dry_run):
            self._check_reported_name(reported_names(replies.values()))
        return replies

    def _check_reported_name(self, reported: set[str]) -> None:
        """Where the name that we ask for is an alias, only a reply tells what it stands for now."""
        if reported <= {self.model.name, self.record.request.get("served")}:
            return
        difference = difference_in_reported_names(reported, self._reported_now)
        if difference:
            raise self.folder.refusal(difference)

    @cached_property
    def _reported_now(self) -> set[str]:
        return reported_names(self.model.replies(iter([_GREETING])))
