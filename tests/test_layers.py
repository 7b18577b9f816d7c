"""The shape of the code. `lint-imports` holds the layers; these hold what it cannot say."""

import ast
import graphlib
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import grimp
import pytest

import longneedle
from longneedle import authoring
from longneedle.authoring import released_names, tools

SOURCE = Path(longneedle.__file__).parent
GUIDE = (SOURCE.parent / "docs/reference/authoring.md").read_text(encoding="utf-8")
TOOLS = [module.name for module in pkgutil.iter_modules(tools.__path__)]


def test_no_two_modules_import_each_other_however_indirectly():
    graph = grimp.build_graph("longneedle", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # A circle raises.
    assert order.index("longneedle.core.rows") < order.index("longneedle.cli")


def test_no_suite_sees_the_number_of_its_version():
    for path in (SOURCE / "suites").rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        assert not attributes & {"version", "text_version", "generator_version"}, path


def test_the_guide_names_all_that_an_author_needs():
    needed = set(authoring.__all__) - set(released_names.__all__)
    assert 30 < len(needed) < 50
    assert not [name for name in [*needed, *TOOLS] if f"`{name}`" not in GUIDE]


def test_every_tool_has_one_home():
    modules = [importlib.import_module(f"{tools.__name__}.{name}") for name in TOOLS]
    names = [name for module in modules for name in module.__all__]
    assert len(names) == len(set(names)) and set(released_names.__all__) <= set(names)


@pytest.mark.parametrize(
    "module", ["", ".scoring", ".models", ".authoring", *(f".authoring.tools.{t}" for t in TOOLS)]
)
def test_every_public_function_and_class_has_a_docstring(module):
    module = importlib.import_module("longneedle" + module)
    for name in module.__all__:
        value = getattr(module, name)
        is_code = inspect.isfunction(inspect.unwrap(value)) or inspect.isclass(value)
        if is_code and value.__module__.startswith("longneedle"):
            # A dataclass or named tuple with no docstring is given its signature as one.
            assert value.__doc__ and not value.__doc__.startswith(f"{name}("), name


def test_only_the_command_speaks_of_flags(cli):
    flags = set(re.findall(r"--[a-z-]+", cli("eval", "--help").out + cli("build", "--help").out))
    for path in SOURCE.rglob("*.py"):
        if {"cli", "exporting"} & set(path.relative_to(SOURCE).parts):  # Harnesses have flags too.
            continue
        nodes = ast.walk(ast.parse(path.read_bytes()))
        texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
        assert not flags.intersection(re.findall(r"--[a-z-]+", " ".join(texts))), path


def test_one_mistake_is_named_by_its_argument_in_python_and_by_its_flag_in_the_command(cli):
    with pytest.raises(longneedle.LongneedleError) as raised:
        longneedle.generate("locomo", "all")
    assert "Pass `official=True`, or `sources['conversations']`." in str(raised.value)
    assert "Pass --official, or --source conversations=PATH." in cli("show", "locomo", "all").err
