"""`--help` has short groups of flags, and ends with an example that works."""

import re
import shlex

import pytest

from longneedle.cli.examples import EXAMPLES


@pytest.mark.parametrize("command", EXAMPLES)
def test_help_is_grouped_and_ends_with_an_example(cli, command):
    *groups, example = cli(*command.split()[1:], "--help").out.split("\n\n")
    assert example.startswith(f"example:\n  {command}")
    assert max(len(re.findall("^  -", group, re.MULTILINE)) for group in groups) <= 9


def test_every_command_has_an_example(cli):
    commands = re.findall(r"^    ([a-z]+) ", cli("--help").out, re.MULTILINE)
    assert len(commands) > 10
    assert {f"longneedle {command}" for command in commands} <= EXAMPLES.keys()


@pytest.mark.slow
def test_the_examples_run_in_their_order(cli, model, hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in dict.fromkeys(EXAMPLES.values()):
        example = example.replace("http://localhost:8000/v1", model.url)
        arguments = shlex.split(example.partition(" > ")[0])[1:]
        if arguments[0] == "eval":
            arguments += ["--api-url", model.url, "--tokenizer", "o200k_base"]
        if "push" in arguments:
            hub.cli(*arguments)
        else:
            done = cli(*arguments)
            assert done.code == 0 and done.out, (example, done.err)
