"""Test printing the report to a PDF."""

import os
import re
import sys
from pathlib import Path

import pytest
from pypdf import PdfReader

from kit.errors import InputError
from kit.report import pdf

EXHIBITS = """
import pandas as pd
from kit.lesson import attach, show
wide = pd.DataFrame({f"measure{k}": [f"w{k}r{r}e" for r in range(3)] for k in range(40)})
show(wide, data="made-up cells")
show(pd.DataFrame({"name": ["x" * 300 + "END"], "n": [987654]}), data="made-up cells")
show(pd.DataFrame({"longcolumn": [f"row{r}e" for r in range(150)]}), data="made-up cells")
print("y" * 400 + "TAIL")
attach("notes.txt", "kept")
attach("results.json", "not the results")
"""


def test_nothing_is_cut_off(write_notebook, tmp_path, run_kit, browser):
    out, title = tmp_path / "out", "<b>Q3</b> $x$ | {y}"
    notebook = write_notebook("n", EXHIBITS)
    done = run_kit("report", notebook, "--pdf", "--no-code", "--title", title, "-o", out)
    assert done.returncode == 0, done.stderr
    printed = PdfReader(out / "report.pdf")
    pages = [re.sub(r"\s", "", page.extract_text()) for page in printed.pages]
    cells = [f"w{k}r{r}e" for k in range(40) for r in range(3)] + [f"row{r}e" for r in range(150)]
    wanted = [*cells, "x" * 300 + "END", "987,654", "y" * 400 + "TAIL"]
    assert [text for text in wanted if text not in "".join(pages)] == []
    assert all("longcolumn" in page for page in pages if re.search(r"row\d+e", page))
    assert printed.metadata.title == title

    assert (out / "notes.txt").read_text() == "kept"
    assert (out / "n-results.json").read_text() == "not the results"
    visible = {path.name for path in out.iterdir() if path.is_dir()}
    assert visible == {"executed", ".kit-report"}


def test_without_a_browser_it_says_what_to_install(monkeypatch):
    monkeypatch.delenv("KIT_BROWSER", raising=False)
    monkeypatch.setattr(pdf.shutil, "which", lambda name: None)
    with pytest.raises(InputError, match="needs Chromium, Chrome or Edge"):
        pdf.find_browser()


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in browser is a shell script.")
def test_a_browser_that_stays_on_is_ended_once_the_pdf_is_whole(tmp_path, monkeypatch):
    browser = tmp_path / "browser"
    browser.write_text(
        '#!/bin/sh\nfor a; do case "$a" in --print-to-pdf=*) echo %%EOF > "${a#*=}";; esac; done\n'
        f"sleep 100; touch {tmp_path}/waited\n"
    )
    browser.chmod(0o755)
    monkeypatch.setenv("KIT_BROWSER", str(browser))
    assert pdf.print_to_pdf(b"", tmp_path) == b"%%EOF\n"
    assert not (tmp_path / "waited").exists()


def test_a_failing_browser_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("KIT_BROWSER", sys.executable)  # a program, but no browser
    with pytest.raises(InputError, match="printed no PDF"):
        pdf.print_to_pdf(b"", tmp_path)


@pytest.mark.parametrize("user", [0, 1000])
def test_the_sandbox_is_off_only_for_root(monkeypatch, user):
    monkeypatch.setattr(os, "geteuid", lambda: user, raising=False)
    command = pdf._command("chromium", Path("page.html").resolve(), Path("page.pdf"))
    assert ("--no-sandbox" in command) == (user == 0 and sys.platform != "win32")
    assert "--disable-background-networking" in command
