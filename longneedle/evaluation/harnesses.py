"""Task folders for lm-evaluation-harness and Inspect. They carry our score functions with them."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from longneedle import scoring
from longneedle.core.columns import Record
from longneedle.core.rows import Row
from longneedle.evaluation.selection import Selection, write_jsonl
from longneedle.models.wire import path_of, wire_messages
from longneedle.store.manifest import signature
from longneedle.store.metric_modules import module_files

_FILES = Path(__file__).parent / "harness_files"
_OTHER_METRICS = """

def __getattr__(name):  # A metric that another package adds.
    from importlib.metadata import entry_points

    for point in entry_points(group="longneedle.metrics", name=name):
        return point.load().function
    raise AttributeError(f"The metric {name} is not installed. Install the package that adds it.")
"""
_LM_EVAL_TASK = """\
# {signature}
task: longneedle_{name}
custom_dataset: !function lm_eval_task.load
dataset_kwargs: {{config: "{name}", window: {window}}}
test_split: test
output_type: generate_until
description: system
doc_to_text: prompt
doc_to_target: target
process_results: !function lm_eval_task.process_results
# The harness would otherwise stop every reply at its first blank line.
generation_kwargs: {{until: [], do_sample: false, temperature: 0, max_gen_toks: {room}}}
metric_list: [{{metric: score, aggregation: mean, higher_is_better: true}}]
metadata: {{version: 1}}
"""


def _start_folder(out: Path, script: str) -> None:
    rules = out / "longneedle_rules"
    rules.mkdir(parents=True)
    shutil.copy(_FILES / script, out)
    for name in scoring.__all__:
        for file, content in module_files(name).items():
            if file.endswith(".py") and file not in (f"{name}.py", "metric_base.py"):
                (rules / file).write_bytes(content)
    (rules / "__init__.py").write_text(Path(scoring.__file__).read_text() + _OTHER_METRICS)


def _scoring_columns(selection: Selection, row: Row) -> Record:
    columns = {name: getattr(row, name) for name in ("id", "answers", "metric", "metric_kwargs")}
    return columns | {"max_new_tokens": selection.asking.reply_room(row)}


def write_lm_eval(selection: Selection, out: Path) -> str:
    _start_folder(out, "lm_eval_task.py")
    chat, widest = selection.mode == "chat", 0
    for name, entry in selection.entries.items():
        sizes: list[tuple[int, int]] = []
        write_jsonl(_lm_eval_documents(selection, name, sizes), out / f"{name}.jsonl")
        room = max(room for _, room in sizes)
        window = max(tokens for tokens, _ in sizes) + room + 1
        task = _LM_EVAL_TASK.format(
            signature=ascii(signature([entry])), name=name, window=window, room=room
        )
        (out / f"{name}.yaml").write_text(task, encoding="utf-8")
        widest = max(widest, window)
    return (
        f"lm_eval --model local-{'chat-' if chat else ''}completions "
        f"--model_args model=MODEL,base_url=URL/v1{path_of(selection.mode)},max_length={widest},"
        # Given a tokenizer, the harness cuts long prompts from the left. Given none, it cannot.
        "tokenized_requests=False,tokenizer_backend=None "
        f"--include_path . --tasks {','.join(f'longneedle_{name}' for name in selection.entries)}"
        + (" --apply_chat_template" if chat else "")
    )


def _lm_eval_documents(
    selection: Selection, config: str, sizes: list[tuple[int, int]]
) -> Iterator[Record]:
    for row in selection.rows(config):
        whole = selection.asking.request(row).as_one_text("An lm-evaluation-harness task")
        document: Record = _scoring_columns(selection, row) | {"target": ", ".join(row.answers)}
        if selection.mode == "chat":
            *system, prompt = (message["content"] for message in row.messages)
            document |= {"system": "".join(system), "prompt": prompt}
        else:
            document |= {"system": "", "prompt": whole + row.answer_prefix}
        # Without a count, two characters a token is a safe guess.
        tokens = (row.n_tokens or len(whole) // 2) + len(row.answer_prefix)
        sizes.append((tokens, document["max_new_tokens"]))
        yield document


def write_inspect(selection: Selection, out: Path) -> str:
    _start_folder(out, "inspect_task.py")
    samples = (
        _scoring_columns(selection, row)
        | {"config": row.config, "messages": wire_messages(selection.asking.request(row))}
        for row in selection.all_rows()
    )
    write_jsonl(samples, out / "samples.jsonl")
    return "inspect eval inspect_task.py --model PROVIDER/MODEL"
