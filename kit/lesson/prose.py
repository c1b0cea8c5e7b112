"""Show text and findings that are computed from results, and so hold for any parameters."""

import re
from html import escape
from inspect import cleandoc

from kit.errors import InputError
from kit.lesson.formatting import GOOD, box, caption_line, sentence, with_minus_signs
from kit.lesson.outputs import checked_label, emit

# A backslash does not keep JupyterLab from reading a dollar sign as a formula, but a span does.
DOLLAR = "<span>&#36;</span>"
# The last alternative is a decimal number's sign, which `say` would otherwise restyle.
_MARKUP = re.compile(
    r"[\\$`*\[\]<>#|~&{}]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|:(?=//)|(?<=[ (*])[-+](?=[\d,]+\.\d)"
)


def say(text: str) -> None:
    """Show `text` as Markdown, after removing its common indentation.

    Write formulas between dollar signs. Pass text that comes from users through `literal`.

    Examples
    --------
    >>> say(f"The area is **{0.08123:.3f}**.")  # doctest: +ELLIPSIS
    {'text/markdown': 'The area is **0.081**.', ...}
    """
    text = with_minus_signs(cleandoc(text))
    emit("prose", {}, {"text/markdown": text, "text/plain": text})


def literal(text: object) -> str:
    r"""Return `str(text)` escaped so that Markdown shows it literally, on one line.

    Do not put the result between backticks.

    Examples
    --------
    >>> print(literal("*price* of patient_id <b>"))
    \*price\* of patient_id \<b\>
    """
    line = " ".join(str(text).split())
    escaped = _MARKUP.sub(lambda mark: DOLLAR if mark[0] == "$" else "\\" + mark[0], line)
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)


def learned(text: str, *, data: str, key: bool = False, picture: bool = False) -> None:
    """Show a finding: one sentence, with its number, that can be understood on its own.

    The report opens with up to eight findings, each linked to its place, and prefers those marked
    as `key`. `picture` offers the figure that was shown last as the picture for that opening.
    `data` describes the data, as in `show`.

    Examples
    --------
    >>> learned("The ID alone has an AUC of 0.9.", data="made-up patients")  # doctest: +ELLIPSIS
    {...'kind': 'finding', 'text': 'The ID alone has an AUC of 0.9.', ...}
    """
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"learned takes a sentence, not {text!r}.")
    text = sentence(with_minus_signs(" ".join(text.split())))
    found = {"text": text, "data": checked_label(data), "key": bool(key), "picture": bool(picture)}
    html = box(f"<b>Finding.</b> {escape(text)}{caption_line('', data)}", GOOD)
    emit("finding", found, {"text/html": html, "text/plain": text})
