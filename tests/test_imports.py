import ast
import subprocess
import sys

import pytest
from support import REPOSITORY

from trainer.schema import FIELDS
from trainer.tasks.multi import TASKS

SOURCE = REPOSITORY / "trainer"
# A part imports only from the rows below its own. Parts in one row know nothing of each other.
LAYERS = [
    ["cli", "__init__"],
    ["api", "sweep"],
    ["inference"],
    ["training"],
    ["evaluation"],
    ["config", "report"],
    ["run"],
    ["engine", "data", "models", "tasks"],
    ["schema"],
    ["atomic"],
    ["values", "metrics", "platforms", "hub"],
    ["errors"],
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
PARTS = sorted(path.stem for path in SOURCE.iterdir() if path.suffix == ".py" or (path / "__init__.py").exists())


def imported_by(part):
    files = [*(SOURCE / part).rglob("*.py"), *SOURCE.glob(f"{part}.py")]
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("part", PARTS)
def test_imports_run_one_way(part):
    ours = {name.split(".")[1] for name in imported_by(part) if name.startswith("trainer.")} - {part, "__version__"}
    assert [other for other in ours if DEPTH[other] <= DEPTH[part]] == []


@pytest.mark.parametrize("part", sorted(set(PARTS) - {"config", "sweep"}))
def test_hydra_stays_in_config_and_sweep(part):
    assert [name for name in imported_by(part) if name.startswith(("hydra", "omegaconf"))] == []


@pytest.mark.parametrize("part", ["engine", "training", "evaluation", "inference", "report", "sweep", "cli", "api"])
def test_generic_code_tests_for_no_field_or_task_class(part):
    class_names = {registered.__name__ for registered in (*FIELDS.values(), *TASKS.values())}
    files = [
        file for file in (*(SOURCE / part).rglob("*.py"), *SOURCE.glob(f"{part}.py")) if "explain" not in file.parts
    ]
    assert files
    type_checks = [
        (file.name, name.id)
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance"
        for name in ast.walk(node.args[1])
        if isinstance(name, ast.Name) and name.id in class_names
    ]
    assert type_checks == []


def test_a_run_on_a_public_set_imports_nothing_slow_that_it_does_not_need():
    script = "import sys, trainer.training.train, trainer.data.builtin.public; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torchvision", "torch._dynamo", "pandas", "matplotlib"} & set(modules)
