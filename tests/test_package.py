import ast
import os
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import bclm

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/bclm"


def imports(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return plain + [node.module for node in nodes if isinstance(node, ast.ImportFrom)]


def test_packages_import_only_what_the_architecture_allows():
    for path in SOURCE.rglob("*.py"):
        package = path.relative_to(SOURCE).parts[0]
        for name in imports(path):
            assert package != "core" or not name.startswith("bclm") or name.startswith("bclm.core"), path
            assert path.parent.name == "networks" or not name.startswith("torch"), path
            assert package in ("cli", "__main__.py") or not name.startswith("bclm.cli"), path


def test_every_public_name_resolves_and_is_declared_for_type_checkers():
    source = (SOURCE / "__init__.py").read_text()
    for name in dir(bclm):
        assert getattr(bclm, name).__name__ == name and f"{name} as {name}" in source


def test_the_wheel_aligns_outside_the_checkout_without_pytorch(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*-none-any.whl"))).extractall(tmp_path / "site")
    program = (
        "import sys; sys.modules['torch'] = None; import bclm; assert 'src' not in bclm.__file__;"
        "print([len(bclm.load(m).align(bclm.read_image(bclm.sample_photo()))) for m in ('face', 'face-precise')])"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    result = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.stdout.strip() == "[1, 1]", result.stderr


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_examples_run(example, capsys):
    runpy.run_path(str(example))
    assert " px" in capsys.readouterr().out
