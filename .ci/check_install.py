"""Install the kit as a user would, and use it from an unrelated folder with an awkward name.

python .ci/check_install.py                   a wheel of this checkout, in a new environment
python .ci/check_install.py git+file://...    whatever else pip takes
python .ci/check_install.py --installed       the kit that this Python has, such as conda's

It builds the quick report of all lessons, or of those that KIT_TEST_LESSONS names, such as "00 07".
"""

import json
import os
import random
import secrets
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
import urllib.request
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
LEAKY = """
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

X = pd.read_csv("noise.csv")
y = X.pop("y")
DecisionTreeClassifier().fit(X, y).score(X, y)
"""


def install(scratch: Path, wanted: list[str]) -> Path:
    """Install the kit in a new environment, and return the folder of its commands."""
    venv.create(scratch / "env", with_pip=True)
    scripts = scratch / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    pip = [scripts / "python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
    if not wanted:
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", scratch, CHECKOUT], check=True)
        wanted = [str(wheel) for wheel in scratch.glob("*.whl")]
    subprocess.run([*pip, "install", *wanted], check=True)
    return scripts


def try_lab(kit: list[str], folder: Path) -> None:
    """JupyterLab must start, serve the learner's copy, and end when asked."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex()
    options = ["--no-browser", "--ip=127.0.0.1", f"--port={port}", "--log-level=ERROR"]
    lab = subprocess.Popen([*kit, "lab", *options, f"--IdentityProvider.token={token}"], cwd=folder)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path: str, data: bytes | None = None) -> bytes:
        return direct.open(f"http://127.0.0.1:{port}/{path}?token={token}", data, 60).read()

    for _ in range(240):
        try:
            ask("api/status")
            break
        except OSError:
            assert lab.poll() is None, "kit lab ended before JupyterLab answered"
            time.sleep(0.5)
    try:
        assert b"jupyter-config-data" in ask("lab")
        assert json.loads(ask("api/contents/10_the_challenge.ipynb"))["content"]["cells"]
    finally:
        ask("api/shutdown", b"")
    assert lab.wait(60) == 0


def try_audits(kit: list[str], folder: Path) -> None:
    """A table with a copy of its label must leak, and so must a score on the training rows."""
    rows = [(random.random(), random.random(), random.randrange(2)) for _ in range(300)]
    (folder / "noise.csv").write_text("a,b,y\n" + "".join(f"{a},{b},{y}\n" for a, b, y in rows))
    (folder / "copy.csv").write_text("a,b,y\n" + "".join(f"{a},{y},{y}\n" for a, _, y in rows))
    cell = {"cell_type": "code", "source": LEAKY, "outputs": [], "execution_count": None}
    notebook = {"cells": [cell | {"metadata": {}}], "metadata": {}, "nbformat": 4}
    (folder / "leaky.ipynb").write_text(json.dumps(notebook | {"nbformat_minor": 4}))
    for name in ("copy.csv", "leaky.ipynb"):
        command = [*kit, "audit", name, "--target", "y", "--json", "--fail-on", "never"]
        assert json.loads(subprocess.check_output(command, cwd=folder))["verdict"] == "leak", name


def main(wanted: list[str]) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        is_there = wanted == ["--installed"]
        scripts = sysconfig.get_path("scripts") if is_there else install(Path(scratch), wanted)
        kit = [shutil.which("kit", path=scripts) or sys.exit("No kit command was installed.")]
        folder = Path(scratch, "été de Zoë")
        folder.mkdir()
        report = f"report --quick {os.environ.get('KIT_TEST_LESSONS', '')}"
        for command in (report, "challenge new features --set hypercube --quick -o cup"):
            subprocess.run([*kit, *command.split()], cwd=folder, check=True)
        assert "<img" in (folder / "build/report.html").read_text("utf-8")
        assert (folder / "cup/public/starter.ipynb").stat().st_size
        try_audits(kit, folder)
        try_lab(kit, folder)
    print("The installed kit works.")


if __name__ == "__main__":
    main(sys.argv[1:])
