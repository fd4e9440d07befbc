import re
import runpy
import subprocess
import sys

import nbclient
import nbformat
import pytest

from common import ROOT

FOLDER = ROOT / "python/examples"


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("*.ipynb")))
def test_a_notebook_runs_without_trouble(name):
    notebook = nbclient.execute(nbformat.read(FOLDER / name, as_version=4), timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not any("Warning" in output.get("text", "") for output in outputs)


def test_the_agent_finds_a_threshold_near_that_of_dctcps_analysis():
    rewards = runpy.run_path(FOLDER / "tune_ecn.py")["learn"]()
    # It must be above a seventh of the 37 packets that the path holds, and any more adds delay.
    assert max(rewards, key=rewards.get) in (4, 8)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_code_of_the_manual_runs(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_stubs_are_those_of_the_native_module(tmp_path):
    settings = tmp_path / "mypy.ini"
    settings.write_text("[mypy]\nignore_missing_imports = true\n")
    command = [
        sys.executable,
        "-m",
        "mypy.stubtest",
        "--mypy-config-file",
        settings,
        "paceline._native",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
