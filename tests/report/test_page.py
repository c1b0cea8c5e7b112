"""Test how Markdown, HTML, code and findings are rendered on the report's page."""

import random
import warnings
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat import v4

from kit.lesson import literal
from kit.lesson.outputs import MIME
from kit.notebook.builtin import notebooks_folder
from kit.notebook.chapters import choose
from kit.notebook.run_result import Run
from kit.report.build import collect_results
from kit.report.formulas import Formulas
from kit.report.markup import ChapterMarkup
from kit.report.page import Highlight, choose_highlights, render_page
from kit.report.passages import Listing, code_listing
from kit.report.request import PageOptions

markdown = v4.new_markdown_cell


def rendered(text, **options):
    markup = ChapterMarkup("chapter-1", Path(), {"07_b.ipynb": "chapter-7"}, Formulas())
    return BeautifulSoup(markup.markdown(text, **options), "html.parser")


def test_literal_text_stays_text():
    pieces = [*"\\`*_{}[]()<>#+-.!|~&$=: a1", "<script>", "&amp;", "$x$", "1. ", "http://a", "---"]
    rng = random.Random(0)
    for _ in range(500):
        text = " ".join("".join(rng.choices(pieces, k=rng.randint(1, 8))).split())
        soup = rendered(literal(text), computed=True)
        assert soup.text.strip() == text
        assert {tag.name for tag in soup.find_all(True)} <= {"p"}, text


def test_html_is_escaped_only_in_computed_markdown():
    assert rendered("a <b>c</b>", computed=True).text.strip() == "a <b>c</b>"
    assert rendered("a <b>c</b>").b.text == "c"


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        ("$5 and $10", []),
        ("`$x$` and \\$y\\$", []),
        ("$a_i * b_i * c < 1$", ["a_i * b_i * c < 1"]),
        ("So\n$$\na\n- b\n$$\nholds", ["a\n- b"]),
        ("| a |\n|---|\n| $x$ |", ["x"]),
    ],
)
def test_formulas(text, formulas):
    assert [svg["aria-label"] for svg in rendered(text).find_all("svg")] == formulas


def test_a_wide_table_becomes_a_list_on_a_phone_unless_it_is_long():
    def table(n_columns, n_rows=2):
        row = "| name" + "| 0.10 (0.05 to 0.15)" * n_columns + "|\n"
        heading = "| model" + "| gain" * n_columns + "|\n|:--" + "|--:" * n_columns + "|\n"
        return rendered(heading + row * n_rows)

    cells = table(3).select(".stacked tbody tr:first-child td")
    assert [cell["data-heading"] for cell in cells] == ["model", "gain", "gain", "gain"]
    assert not any(t.select(".stacked") for t in (table(1), table(3, 40)))

    names = [f"measurement_{number}" for number in range(5)]
    frame = pd.DataFrame([range(5)], columns=names).rename_axis("visit")
    cells = rendered(frame.to_html()).select(".stacked tbody tr > *")
    assert [cell["data-heading"] for cell in cells] == ["visit", *names]


def test_bad_tex_shows_its_source():
    assert rendered(r"$\left( x^$").select_one(".bad-formula").text == r"\left( x^"


def test_links_stay_in_the_page():
    soup = rendered("[a](07_b.ipynb) [b](07_b.ipynb#The-pool) [c](#Top) [d](02_absent.ipynb)")
    links = [link["href"] for link in soup.find_all("a")]
    assert links == ["#chapter-7", "#chapter-7--the-pool", "#chapter-1--top"]


def showing(source, data, **metadata):
    return v4.new_code_cell(
        source, outputs=[v4.new_output("display_data", data)], metadata=metadata
    )


@pytest.fixture
def page(write_notebook):
    def render(*cells, **layout):
        chapters = choose([write_notebook("n", *cells)])
        runs = {"n": Run(chapters[0].notebook, 1)}
        html = render_page(
            chapters, runs, collect_results(chapters, runs, {"n": {}}), PageOptions(**layout)
        )
        return BeautifulSoup(html, "html.parser")

    return render


def test_nothing_active_or_remote_survives(page):
    html = '<script>1</script><img src="http://127.0.0.1:9/a.png" alt="Logo"><div onclick="1">open'
    soup = page(showing("x", {"text/html": html}), markdown("![Map](absent.png)\n\n## Next"))
    assert not soup.select("script, img, [onclick]")
    assert "[Not included: Logo]" in soup.text
    assert soup.select_one(".chapter > h3").text == "Next"


@pytest.mark.parametrize(
    "data",
    [
        {"application/vnd.plotly.v1+json": {"data": []}},
        {"text/html": '<div id="chart"></div><script>draw()</script>', "text/plain": "Chart"},
        {"application/vnd.jupyter.widget-view+json": {"model_id": "a"}, "text/plain": "Slider"},
        {"text/html": '<iframe src="map.html"></iframe>'},
    ],
)
def test_what_needs_a_script_leaves_one_note(page, data):
    cell = showing("x", data)
    cell.outputs *= 2
    assert len(page(cell, code=False).select(".omitted")) == 1


def test_a_table_with_a_script_and_json_are_shown_without_a_note(page):
    table = {"text/html": "<table><tr><td>7</td></tr></table><script></script>"}
    soup = page(showing("x", table), showing("y", {"application/json": {"a": "<b>"}}))
    assert not soup.select(".omitted, .output b")
    assert '"a":' in soup.select_one("pre.output").text


@pytest.mark.parametrize(
    ("text", "shown"),
    [("12 34 56 ", "12 34 56"), ("\rstep 0\rstep 1\r", "step 1"), ("a\r\n\n b\n", "a\n\n b")],
)
@pytest.mark.parametrize("size", [1, 3, 99])
def test_printed_text_does_not_depend_on_its_pieces(page, text, shown, size):
    pieces = [text[start : start + size] for start in range(0, len(text), size)]
    outputs = [v4.new_output("stream", name="stdout", text=piece) for piece in pieces]
    assert page(v4.new_code_cell("x", outputs=outputs)).select_one("pre.output").text == shown


def test_warnings_show_no_path_and_those_on_missing_letters_become_one_sentence(page):
    messages = ["Glyph 24180 (X) missing from font(s) Y.", "Glyph 9 (Z) missing.", "Few rows."]
    text = "".join(warnings.formatwarning(m, UserWarning, __file__, 1) for m in messages)
    cell = v4.new_code_cell("x", outputs=[v4.new_output("stream", name="stderr", text=text)])
    assert page(cell).select_one("pre.stderr").text.splitlines() == [
        "UserWarning: Few rows.",
        "The figure's font lacks some letters, which appear as boxes.",
    ]


@pytest.mark.parametrize(
    ("definition", "use", "meaning"),
    [
        (r"\newcommand{\risk}{\mathbb{R}}", r"\risk^2", r"\mathbb{R}^2"),
        (r"\def\a{x} \renewcommand{\a}[1]{\hat{#1}}", r"\a{y}", r"\hat{y}"),
        (r"\DeclareMathOperator*{\tr}{tr}", r"\tr A", r"\operatorname{tr} A"),
    ],
)
def test_a_macro_holds_for_the_rest_of_its_notebook(page, definition, use, meaning):
    soup = page(*(markdown(f"${tex}$") for tex in (definition, use, meaning)))
    used, spelt_out = soup.select("svg.math")
    assert used.decode_contents() == spelt_out.decode_contents()


def test_bars_in_a_formula_part_no_cells_and_a_style_keeps_to_its_output(page):
    assert len(rendered("| a | b |\n|---|---|\n| $|x|$ | $5 |").select("td")) == 2
    soup = page(showing("x", {"text/html": "<style>td, p {display:none}</style>"}))
    assert soup.select_one(".output > div > style").get_text() == "@scope {td, p {display:none}}"
    assert "none" not in str(rendered("<style>} p {display:none}</style>"))


@pytest.mark.parametrize(
    "text", ["![a](attachment:Screen%20Shot.png)", '<img src="attachment:Screen Shot.png">']
)
def test_an_attachment_is_found_under_its_encoded_name(text):
    soup = rendered(text, attachments={"Screen Shot.png": {"image/png": "AAAA"}})
    assert soup.img["src"] == "data:image/png;base64,AAAA"


def test_only_the_authors_images_within_the_folder_are_embedded(tmp_path):
    (folder := tmp_path / "notebooks").mkdir()
    for path in (folder / "my map.png", tmp_path / "outside.png"):
        path.write_bytes(b"picture")
    markup = ChapterMarkup("chapter-1", folder, {}, Formulas())

    def sources(text, **options):
        soup = BeautifulSoup(markup.markdown(text, **options), "html.parser")
        return [image["src"] for image in soup("img")]

    both = '![a](<my map.png>) <b><img src="my map.png"></b>'
    assert sources(both) == ["data:image/png;base64,cGljdHVyZQ=="] * 2
    assert sources(both, computed=True) == sources("![a](../outside.png) ![b](.)") == []


def test_footnotes_are_numbered_through_the_chapter_and_may_be_defined_in_another_cell(page):
    soup = page(
        markdown("Sales rose[^1].\n\n[^1]: Unaudited"),
        markdown("Costs fell[^1][^late], `a[^1]`.\n\n[^1]: By $x$."),
        markdown("[^late]: See the *appendix*."),
    )
    links = soup.select("sup a")
    assert [link.text for link in links] == ["1", "2", "3"]
    notes = [soup.find(id=link["href"][1:]) for link in links]
    assert [note.p.text for note in notes[::2]] == ["Unaudited", "See the appendix."]
    assert notes[1].svg["aria-label"] == "x"
    assert [each["start"] for each in soup.select(".footnotes")] == ["1", "2"]
    assert soup.select_one("#chapter-1").text.count("[^") == 1


def test_a_mermaid_diagram_leaves_a_note_and_its_source():
    soup = rendered("```mermaid\ngraph LR\nA --> B\n```")
    assert "was not drawn" in soup.select_one(".omitted").text
    assert soup.pre.text == "graph LR\nA --> B"


@pytest.mark.browser
def test_alerts_are_coloured_boxes_and_a_styler_keeps_its_colours(page, browser):
    kinds = ["info", "success", "warning", "danger"]
    boxes = [markdown(f'<div class="alert alert-block alert-{k}">Note</div>') for k in kinds]
    styler = pd.DataFrame({"a": [1, 2]}).style.highlight_max(color="rgb(1, 2, 3)")
    tab = browser.new_page()
    tab.set_content(str(page(*boxes, showing("x", {"text/html": styler.to_html()}))))
    backgrounds = "all => all.map(each => getComputedStyle(each).backgroundColor)"
    transparent = "rgba(0, 0, 0, 0)"
    assert len(set(tab.eval_on_selector_all(".alert", backgrounds)) - {transparent}) == 4
    assert tab.eval_on_selector_all(".output td", backgrounds) == [transparent, "rgb(1, 2, 3)"]
    tab.close()


@pytest.mark.parametrize(
    "html",
    [
        "<p style=\"background: URL( '{url}' ); color: red\">a</p>",
        '<p style="background: u\\72l({url}); color: red">a</p>',
        "<style>@import url('{url}?a;b'); p {{background: url({url}); color: red}}</style>",
        '<svg style="color: red"><image href="{url}"/><use xlink:href="{url}"/></svg>',
        '<svg><rect fill="url({url})" style="color: red"/></svg>',
        '<table background="{url}" style="color: red"></table><input type="image" src="{url}">',
    ],
)
def test_styles_and_drawings_load_nothing_and_keep_their_colours(html):
    cleaned = str(rendered(html.format(url="http://127.0.0.1:9/a.png")))
    assert "127.0.0.1" not in cleaned and "color: red" in cleaned


def test_an_inline_drawing_is_kept():
    soup = rendered('<svg viewBox="0 0 9 9"><path d="M0 0" stroke-width="2" fill="url(#a)"/></svg>')
    assert soup.svg["viewbox"] == "0 0 9 9"
    assert soup.path.attrs == {"d": "M0 0", "stroke-width": "2", "fill": "url(#a)"}


def test_exercises_and_code(page):
    solution = "### BEGIN SOLUTION\n{}\n### END SOLUTION"
    answer = {"kind": "answer", "id": "a", "answer": 0.25}
    cells = [
        markdown(
            "# Title\nBefore.\n### Exercise: a\nDo.\n"
            "<details><summary>Hint</summary>\n\nSo.\n</details>"
        ),
        v4.new_code_cell(
            "rate = ...\n" + solution.format("rate = 1 / 4"),
            metadata={"nbgrader": {"solution": True, "grade_id": "a"}},
        ),
        showing("check('a', rate)", {MIME: answer}, nbgrader={"grade": True}),
        showing("say('After.')", {"text/markdown": "After."}),
        "x = 1",
        markdown("### Exercise: b"),
        markdown(solution.format("Because."), metadata={"nbgrader": {"solution": True}}),
    ]
    soup = page(*cells)
    coded, written = soup.select(".exercise")
    hint, folded = coded.select("details:not([open])")
    assert "So." in hint.text
    assert "rate = 1 / 4" in folded.text
    assert "0.25" in folded.text
    assert "Because." in written.details.text
    assert [p.text for p in soup.select("#chapter-1 > p:not(.kicker)")] == ["Before.", "After."]
    assert [code.text for code in soup.select("details.code[open] pre")] == ["x = 1"]
    assert "SOLUTION" not in soup.text

    plain = page(*cells, code=False)
    assert not plain.select("pre")
    assert len(plain.select(".exercise")) == 1


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        ("say(f'{f(x)}')\nrecord(x=x)", None),
        ("x = f()\nsay(\n'a'\n)\nshow(x, data=d)", Listing("x = f()")),
        ("x = f(); say('a')", Listing("x = f(); say('a')")),
        ("show(f(), data=d)", Listing("show(f(), data=d)", folded=True)),
        ("import os", Listing("import os", "Setup", folded=True)),
        ("ax = plot_froc(c)", Listing("ax = plot_froc(c)", "Code of the figure", folded=True)),
        ("%time f()", Listing("%time f()")),
    ],
)
def test_listings(source, printed):
    assert code_listing(v4.new_code_cell(source)) == printed


def test_a_summary_opens_the_page(page):
    soup = page(markdown("Body."), showing("f()", {"text/markdown": "Trust it."}, tags=["summary"]))
    assert soup.select_one("#summary").text.strip() == "Trust it."
    assert "Trust it." not in soup.select_one("#chapter-1").text


def finding(text, data="simulated rows", key=False, picture=False):
    about = {"kind": "finding", "text": text, "data": data, "key": key, "picture": picture}
    return showing("learned(text)", {MIME: about})


def figure(alt):
    about = {"kind": "figure", "alt": alt, "caption": "A <b> caption", "data": "real <i> rows"}
    return showing("show(ax)", {MIME: about, "image/png": "AAAA"})


def test_the_page_opens_with_eight_findings_and_the_best_ones_picture(page):
    minor = [finding(f"Minor {n}.") for n in range(9)]
    soup = page(
        *(figure("first"), finding("With a picture.", picture=True), *minor),
        *(figure("second"), finding("Key <b>.", key=True, picture=True), figure("third")),
    )
    items = soup.select("#findings li")
    texts = [item.contents[0].strip() for item in items]
    assert texts == ["With a picture.", *(f"Minor {n}." for n in range(6)), "Key <b>."]
    for item, text in zip(items, texts, strict=True):
        assert text in soup.find(id=item.a["href"][1:]).text
    assert [image["alt"] for image in soup.select("#findings img")] == ["second"]
    captions = [" ".join(caption.text.split()) for caption in soup("figcaption")]
    assert captions[0] == captions[2] == "Figure 1.2. A <b> caption. Data: real <i> rows."
    assert not page("x = 1").select("#findings")


def test_the_record_names_the_data_of_findings_and_the_data_sets_that_the_code_loads(page):
    record = page('load_dataset("flights")', finding("So.", "real visits")).select_one("#record")
    assert "real visits" in record.text and "Real data sets loaded: flights" in record.text


def test_a_report_on_lessons_explains_the_contests_and_the_terms_of_its_findings(page):
    chapters = choose(["0"])
    cells = [
        markdown("# Title\n\nSee the [glossary](glossary.md)."),
        finding("IDs can leak. One target had an AUC of 0.9. That is high."),
    ]
    runs = {chapters[0].name: Run(v4.new_notebook(cells=cells), 1)}
    results = collect_results(chapters, runs, {chapters[0].name: {}})
    soup = BeautifulSoup(render_page(chapters, runs, results, PageOptions()), "html.parser")
    sections = [section["id"] for section in soup.select("main > section")]
    assert sections == ["introduction", "findings", "chapter-0", "glossary", "record"]
    assert soup.select_one("#findings li b").text == "IDs can leak."
    assert [term.text for term in soup.select("#findings dt")] == ["AUC."]
    assert soup.select_one("#chapter-0 a")["href"] == "#glossary"
    rows = (notebooks_folder() / "glossary.md").read_text("utf-8").count("\n| ") - 1
    assert len(soup.select("#glossary dd")) == rows
    assert not page(cells[1]).select("#introduction, #glossary, .terms")


def test_each_lessons_first_finding_ranks_above_appendices_and_second_findings():
    def found(name, data="simulated", key=True, in_appendix=False):
        return Highlight(name, data, key, name, "", in_appendix, None)

    chapters = [[found(f"{n}b", "real", key=False), found(f"{n}a")] for n in range(8)]
    chapters += [[found("real", "real")], [found("appendix", "real", in_appendix=True)]]
    chosen, picture = choose_highlights(chapters)
    assert [each.text for each in chosen] == [*(f"{n}a" for n in range(7)), "real"]
    assert picture is None


def test_a_table_after_the_chapters_says_what_each_claim_allows_us_to_conclude(page):
    def claimed(interval, **options):
        usual = {"id": "a", "statement": "So.", "source": "", "measure": "gain", "effect": 0}
        about = usual | {"interval": interval, "data": "simulated", "expect": "above", "margin": 1}
        return showing("claim()", {MIME: {"kind": "claim", **about, **options}})

    soup = page(
        claimed([1, 2], contest_interval=[-3, 5], method="We fitted <b> twice"),
        claimed([1, 2], setting="Built in"),
        claimed([-0.5, 0.5]),
        claimed([-2, 2]),
    )
    first, second, small, wide = (row.text for row in soup.select("#claims tr:has(td)"))
    assert "supports the claim in this simulation. Real data may" in first
    assert "We fitted <b> twice." in first and "contest's size gives" in first
    assert "no evidence for the claim. Built in." in second
    assert "too small to matter" in small and "too wide to decide" in wide
    assert soup.find(id="claims").find_previous_sibling("section")["id"] == "chapter-1"
