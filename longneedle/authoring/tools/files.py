"""Reading the user's files and upstream's."""

from longneedle.authoring.published import PublishedRows
from longneedle.authoring.sources import MissingSource
from longneedle.sources.files import file_sha256, suffix_of
from longneedle.sources.json_values import checked, read_json
from longneedle.sources.licences import UNSTATED
from longneedle.sources.official import Pin
from longneedle.sources.record_files import RecordFile
from longneedle.sources.records import StreamedRecords, as_written_in, read_all, read_records
from longneedle.sources.tables import read_table
from longneedle.sources.text_files import read_text

__all__ = [
    "UNSTATED",
    "MissingSource",
    "Pin",
    "PublishedRows",
    "RecordFile",
    "StreamedRecords",
    "as_written_in",
    "checked",
    "file_sha256",
    "read_all",
    "read_json",
    "read_records",
    "read_table",
    "read_text",
    "suffix_of",
]
