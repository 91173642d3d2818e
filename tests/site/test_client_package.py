"""What the wheel holds that anyone may download."""

import shutil
from pathlib import Path

import pytest

from diva_platform.site import client_package
from tests.support import REPOSITORY

FOLDERS = {
    "diva_platform": "diva_platform",
    "diva_evaluators": "evaluators/diva_evaluators",
    "diva_manifests": "method_manifests",
    "diva_docker": "docker",
}
DEPLOYMENT = ("compose.yaml", "kubernetes", "server")


@pytest.mark.parametrize("package", FOLDERS)
def test_it_holds_the_code_and_nothing_of_the_operator(package, tmp_path):
    source = REPOSITORY / FOLDERS[package]
    root = shutil.copytree(source, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__", ".*"))
    files = [path.relative_to(root) for path in root.rglob("*") if path.is_file()]
    code = {path for path in files if not (package == "diva_docker" and path.parts[0] in DEPLOYMENT)}

    for name in "prod.env", "final.yaml", "methods/key.pem", "tasks/a.yaml.bak", "home/diva.db", "methods/.venv/a.py":
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("secret")
    (root / "methods/linked.py").symlink_to(root / "prod.env")
    assert set(map(Path, client_package.files_of(package, root))) == {package / path for path in code}
