"""A suite's `wording` source: the user's TOML, upstream's files, or the built-in file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from longneedle.authoring.setup import Setup
from longneedle.authoring.sources import Reader
from longneedle.core.errors import LongneedleError
from longneedle.sources.files import read_text, suffix_of
from longneedle.sources.official import Pin
from longneedle.sources.wording import Wording, checked_wording, data_toml, parse_toml


def load_wording(
    setup: Setup,
    file: Path,
    table: str,
    placeholders: Mapping[str, str],
    pin: Pin | None = None,
    read_upstream: Reader[Wording] | None = None,
) -> Wording:
    """One table of templates. `placeholders` has each key's, in `check_placeholders`'s form."""
    builtin = data_toml(file)[table]

    def read(paths: Sequence[Path]) -> Wording:
        tomls = [path for path in paths if suffix_of(path) not in (".py", ".json")]
        if read_upstream and not tomls:
            tables = {table: read_upstream(paths)}
        elif len(tomls) == len(paths) == 1:
            tables = parse_toml(read_text(paths[0]), paths[0])
        else:
            raise LongneedleError("--source wording= takes one TOML file here. Name that file.")
        return checked_wording(tables, table, builtin, placeholders, paths[0])

    suffixes = (".toml", ".py", ".json")
    found = setup.sources.load("wording", read, pin, suffixes=suffixes, variant=(file, table))
    return found or builtin
