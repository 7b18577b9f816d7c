"""Run folders of one model over different rows, read as one."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from longneedle.core.rows import BriefRow
from longneedle.models.base import Reply, final_ids
from longneedle.results.excerpts import Excerpt
from longneedle.results.needle_pages import NeedlePage
from longneedle.results.run_folder import RunFolder, SharedRows, reported_names
from longneedle.results.run_record import RunRecord
from longneedle.results.same_model import Difference, difference_in_reported_names, first_difference
from longneedle.store.manifest import Entry
from longneedle.store.reading import StoredDataset


def find_run_folder(path: str | os.PathLike[str]) -> RunFolder | None:
    """`eval` writes its run folder one level down."""
    candidates = [RunFolder(path), RunFolder(Path(path, "run"))]
    return next((folder for folder in candidates if folder.exists()), None)


class JoinedFolders:
    """It reads as a `RunFolder` does."""

    def __init__(self, first: RunFolder, name: str = "") -> None:
        self.name = name  # A report tells two runs of one model apart by this.
        self.folders = [first]

    def why_not_to_join(self, other: RunFolder, same_model: bool) -> str | None:
        theirs = other.record()
        for folder in self.folders:
            ours = folder.record()
            both = f"{folder.path} and {other.path}"
            if ours.is_probe or theirs.is_probe:
                return f"one of {both} is a probe"
            difference = first_difference(ours, theirs, same_model)
            if not (difference or same_model):
                names = [reported_names(each.each_reply()) for each in (folder, other)]
                difference = difference_in_reported_names(*names)
            if difference:
                return _in_words(difference, folder, other)
            shares_a_config = bool(ours.configs.keys() & theirs.configs.keys())
            if shares_a_config and final_ids(folder.replies()) & final_ids(other.replies()):
                return f"{both} both answer some rows"
        return None

    def record(self) -> RunRecord:
        records = [folder.record() for folder in self.folders]
        configs: dict[str, Entry] = {}
        earlier_decoding: dict[str, object] = {}
        for record in records:
            earlier_decoding |= record.earlier_decoding
            for name, entry in record.configs.items():
                # A config may have grown between two runs.
                if name not in configs or entry.rows > configs[name].rows:
                    configs[name] = entry
        return records[0].updated(
            configs=configs,
            notes=list(dict.fromkeys(note for record in records for note in record.notes)),
            refused_fields=[field for record in records for field in record.refused_fields],
            earlier_decoding=earlier_decoding,
        )

    def rows(self, shared: SharedRows | None = None) -> list[BriefRow]:
        """A row that several folders chose is taken from the one that answered it."""
        rows: dict[str, BriefRow] = {}
        for folder in self.folders:
            answered = final_ids(folder.replies()) if rows else set()
            for row in folder.rows(shared):
                if row.id not in rows or row.id in answered:
                    rows[row.id] = row
        return list(rows.values())

    def replies(self) -> dict[str, Reply]:
        return {row_id: reply for row_id, (reply, _) in self.replies_with_folders().items()}

    def replies_with_folders(self) -> dict[str, tuple[Reply, RunFolder]]:
        """A final reply stands over another folder's failure."""
        found: dict[str, tuple[Reply, RunFolder]] = {}
        for folder in self.folders:
            for reply in folder.replies().values():
                if reply.id not in found or not found[reply.id][0].is_final:
                    found[reply.id] = (reply, folder)
        return found

    def each_reply(self) -> Iterator[Reply]:
        if len(self.folders) == 1:  # One folder is read line by line, which takes less memory.
            return self.folders[0].each_reply()
        return iter(self.replies().values())

    def excerpts(self) -> Iterator[Excerpt]:
        return chain.from_iterable(folder.excerpts() for folder in self.folders)

    def needle_pages(self, wanted_ids: set[str]) -> Iterator[NeedlePage]:
        return chain.from_iterable(folder.needle_pages(wanted_ids) for folder in self.folders)

    def check_same_rows(self, dataset: StoredDataset, entries: Mapping[str, Entry]) -> None:
        for folder in self.folders:
            folder.check_same_rows(dataset.text_rows, entries, folder.replies())


def add_to_its_model(models: Sequence[JoinedFolders], folder: RunFolder, same_model: bool) -> bool:
    """Join a folder to the first of `models` that it belongs with, and say if there was one."""
    for joined in models:
        if joined.why_not_to_join(folder, same_model) is None:
            joined.folders.append(folder)
            return True
    return False


def _in_words(difference: Difference, folder: RunFolder, other: RunFolder) -> str:
    words = f"beside {other.path}, {folder.path} is a run with {difference.text}"
    if difference.may_be_same_model:
        return f"{words}. If they are one model, add `same_model=True`"
    return words
