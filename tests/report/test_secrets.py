"""Test that the values of secret parameters reach no file and no message."""

import hashlib
import html
import json
import random
import string
from urllib.parse import quote_plus

import pytest
from bs4 import BeautifulSoup

from kit.errors import InputError
from kit.lesson import literal
from kit.notebook.chapters import choose, with_values
from kit.notebook.execute import run_notebook
from kit.notebook.kernel import Kernel
from kit.notebook.parameter_values import parse_assignments, read_values
from kit.notebook.redaction import HIDDEN, Redactor, secrets_in
from kit.report.build import build_report
from kit.report.cache import cache_key
from kit.report.request import PageOptions

NAMES = ["db_password", "PGPASSWORD", "apiKey", "github_token", "client_secret", "pwd", "ssh_key"]
CARELESS = """
import hashlib, json, sys, urllib.parse, warnings
import pandas as pd
from kit.lesson import attach, literal, record, say
given = [{names}]
record(digests=[hashlib.sha256(text.encode()).hexdigest() for text in given])
for text in given:
    print(text, repr(text), json.dumps(text), urllib.parse.quote_plus(text))
    print("x" + text + "x", file=sys.stderr)
    say(f"Connected with {{literal(text)}}")
record(copies=given, keyed=dict.fromkeys(given, 1))
attach("log.txt", " ".join(given))
pd.DataFrame(given)
"""


def written(folder):
    """The names and contents of all files in a folder."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return "\n".join(f"{p.relative_to(folder)}\n{p.read_text(encoding='utf-8')}" for p in files)


def test_no_generated_secret_reaches_any_file(write_notebook, tmp_path):
    rng = random.Random(0)
    # No escaping changes the letters and digits, so a search for the core finds every spelling.
    cores = ["".join(rng.choices(string.ascii_letters, k=rng.choice([8, 12, 70]))) for _ in NAMES]
    tails = ["".join(rng.choices(string.punctuation + " é", k=rng.randrange(6))) for _ in NAMES]
    values = {name: core + tail for name, core, tail in zip(NAMES, cores, tails, strict=True)}
    values["database"] = "postgresql://ann:inTheAddress@db/sales"
    values["login"] = "declaredByTheAuthor"
    cell = "\n".join(f"{name} = 'hardCodedDefault'" for name in NAMES)
    cell += "\ndatabase = ''\nlogin = ''\nsite = ''\nurl = f'https://host/?x={pwd}'"
    code = CARELESS.format(names=", ".join(values))
    path = write_notebook("n", code, "url", parameters=cell, secrets=["login"])

    chapters = with_values(choose([path]), {**values, "site": "north"})
    assert not build_report(chapters, tmp_path / "out", layout=PageOptions()).failures
    text = written(tmp_path / "out")
    for secret in [*(core[:16] for core in cores), "inTheAddress", "ByTheAuthor", "hardCoded"]:
        assert secret not in text
    results = json.loads((tmp_path / "out" / "results.json").read_text())["notebooks"]["n"]
    digests = [hashlib.sha256(value.encode()).hexdigest() for value in values.values()]
    assert results["records"]["digests"] == digests
    assert results["parameters"]["site"] == "north"
    assert results["parameters"]["database"] == f"postgresql://ann:{HIDDEN}@db/sales"
    page = BeautifulSoup((tmp_path / "out" / "report.html").read_bytes(), "html.parser")
    assert f"Connected with {HIDDEN}" in page.get_text()


def test_no_spelling_of_a_generated_secret_is_left():
    rng = random.Random(0)
    for _ in range(100):
        secret = "k3y" + "".join(rng.choices(string.printable[:95] + "éλ", k=rng.randrange(1, 30)))
        hide = Redactor([secret]).hide
        for spell in (str, repr, json.dumps, html.escape, quote_plus, literal):
            assert "k3y" not in hide(f"before {spell(secret)} after"), (secret, spell)


def test_a_batch_hides_secrets_in_its_index_folders_and_failures(write_notebook, tmp_path, run_kit):
    code = "if site == 'south': raise ValueError(f'{token} and {password} were refused')"
    path = write_notebook("n", code, parameters="token = ''\npassword = ''\nsite = ''\nn = 1")
    (tmp_path / "sets.csv").write_text(
        "token,site,n\nquince,north,1\nmedlar,south,1\nsloe,a,sloe\n"
    )
    options = ["--batch", "sets.csv", "-p", "password=plum", "-o", "out"]
    done = run_kit("report", path, *options, cwd=tmp_path)
    assert done.returncode == 1
    assert f"{HIDDEN} and {HIDDEN} were refused" in done.stderr
    text = written(tmp_path / "out") + done.stdout + done.stderr
    assert "site-south" in text and "failed" in text
    assert not [secret for secret in ("quince", "medlar", "sloe", "plum") if secret in text]


@pytest.mark.parametrize(
    ("name", "value", "secrets"),
    [
        ("password", 123456, {"123456"}),
        ("stripe_key", "sk_0123456789abcdef", {"sk_0123456789abcdef"}),
        ("tokens", ["abcd", "efgh"], {"abcd", "efgh"}),
        ("database", {"user": "ann", "password": "plum"}, {"plum"}),
        ("odbc", "Server=db;PWD={a;b};UID=ann", {"a;b"}),
        ("url", "mysql://ann:p%40ss@db/x", {"p%40ss", "p@ss"}),
        ("url", "https://host:8080/a?year=2024&api_key=abcd", {"abcd"}),
        *[(name, 512, set()) for name in ("max_tokens", "token_limit", "min_password_length")],
        *[(name, "age", set()) for name in ("key", "tokenizer", "author", "bypass", "secretary")],
        ("password_file", "pw.txt", set()),
        ("low_pass", 0.5, set()),
        ("n_pass", 3, set()),
        ("pass_label", "passed", set()),
        ("db_pass", "plum", {"plum"}),
        ("use_token", True, set()),
    ],
)
def test_what_counts_as_a_secret(name, value, secrets):
    assert set(secrets_in(name, value)) == secrets


def test_a_very_short_secret_leaves_numbers_and_words_alone():
    hidden = Redactor(["1", "a"]).hide(["pin 1, AUC 0.1 or 1.5, a cat", 1])
    assert hidden == [f"pin {HIDDEN}, AUC 0.1 or 1.5, {HIDDEN} cat", 1]


def test_no_refusal_repeats_a_secret(write_notebook, tmp_path):
    chapters = choose([write_notebook("n", parameters="password: int = 0")])
    (tmp_path / "p.yaml").write_text("password: @plum\n")
    for refused in (
        lambda: with_values(chapters, {"password": "plum"}),
        lambda: parse_assignments(["password:plum"]),
        lambda: read_values(tmp_path / "p.yaml"),
    ):
        with pytest.raises(InputError) as error:
            refused()
        assert "plum" not in str(error.value)


def test_the_cause_of_a_failure_holds_no_secret_outside_a_report_either(write_notebook, tmp_path):
    (chapter,) = choose([write_notebook("n", "int(token)", parameters="token = ''")])
    with Kernel(tmp_path) as kernel:
        run = run_notebook(chapter.notebook, {"token": "plum"}, kernel, timeout=300)
    assert run.failure.cause.endswith(f"with base 10: '{HIDDEN}'")


def test_another_secret_is_another_run(write_notebook):
    chapters = choose([write_notebook("n", parameters="token = ''")])
    keys = [cache_key(with_values(chapters, {"token": t})[0], {}) for t in "aab"]
    assert keys[0] == keys[1] != keys[2]
