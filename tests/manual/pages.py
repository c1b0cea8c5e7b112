"""The manual's pages, and the command lines on them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {
    p.name: p.read_text("utf-8") for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
_FENCE = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```")
_NOT_SHELL = ("python", "text", "toml")


def blocks(page, language):
    return [text for kind, text in _FENCE.findall(PAGES[page]) if kind == language]


def shell_lines(page):
    """Every line, with its comment, of the blocks that are neither Python nor plain text."""
    texts = [text for kind, text in _FENCE.findall(PAGES[page]) if kind not in _NOT_SHELL]
    return [line.strip() for text in texts for line in text.splitlines() if line.strip()]


def mentions(page, program):
    """The program's command lines within sentences and tables."""
    spans = re.findall(r"`([^`]+)`", _FENCE.sub("", PAGES[page]))
    return [" ".join(span.split()) for span in spans if re.match(rf"(\w+=\S+ )*{program}\s", span)]


def section(page, heading):
    """The text under a heading of the second level."""
    return PAGES[page].split(f"\n## {heading}\n")[1].partition("\n## ")[0]


def first_column(text):
    """The names set as code in the first column of a text's tables."""
    cells = re.findall(r"(?m)^\|(.*?) \|", text)
    return [name for cell in cells for name in re.findall(r"`([^`]+)`", cell)]
