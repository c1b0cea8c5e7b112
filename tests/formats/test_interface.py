"""A program written for an earlier kit must still run. Never regenerate `interface-*.json`."""

import ast
import copy
import json
import re
from pathlib import Path

import pytest

from tests.formats.interface import PAGE, interface, public_objects

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def breaks(old, new):
    """What a program that used the old interface would trip over."""
    found = [f"{name} is gone" for name in old if name not in new]
    for name in (name for name in old if name in new and old[name]):
        before, now = old[name], new[name] or {"positional": [], "defaults": {}}
        if now["positional"][: len(before["positional"])] != before["positional"]:
            found.append(f"{name} takes its arguments in another order")
        for argument, default in before["defaults"].items():
            if argument not in now["defaults"]:
                found.append(f"{name} has lost {argument}")
            elif default not in ("required", now["defaults"][argument]):
                found.append(f"{name} has another default for {argument}")
        added = (a for a in now["defaults"] if a not in before["defaults"])
        found += [f"{name} now requires {a}" for a in added if now["defaults"][a] == "required"]
    return found


@pytest.mark.parametrize("sample", sorted(HERE.glob("interface-*.json")), ids=lambda p: p.stem)
def test_released_names_arguments_and_flags_remain(sample):
    assert breaks(json.loads(sample.read_text("utf-8")), interface()) == []


def test_breaks_are_noticed_and_additions_are_not():
    old = interface()
    new = copy.deepcopy(old)
    new["kit audit"]["defaults"]["--more"] = "False"
    assert breaks(old, new) == []
    del new["kit.leakage.Audit.findings"], new["kit audit"]["defaults"]["--json"]
    new["kit.metrics.froc_score"]["positional"].reverse()
    new["kit.selection.relieff"]["defaults"] |= {"n_neighbors": "5", "more": "required"}
    assert len(breaks(old, new)) == 5


def test_every_exported_name_is_on_the_page():
    names = [name.rpartition(".")[2] for name in public_objects()]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", PAGE)] == []


def test_notebooks_that_users_keep_import_only_public_names():
    used = set()
    for path in [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("kit/course/**/*.ipynb")]:
        cells = json.loads(path.read_text("utf-8"))["cells"]
        code = "\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code")
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("kit."):
                used |= {f"{node.module}.{alias.name}" for alias in node.names}
    assert len(used) > 40
    assert used - set(public_objects()) == set()
