"""Test the margins, settings and contest intervals of claims, and the findings of a lesson."""

import pytest

from kit.errors import InputError
from kit.lesson import Claim, claim, learned, literal, outputs, say
from kit.lesson.outputs import MIME, to_json
from kit.metrics import Estimate


def judged(low, high, **options):
    effect = Estimate((low + high) / 2, low, high)
    return claim("c", "S.", measure="FROC gain", effect=effect, data="simulated", **options)


@pytest.mark.parametrize(
    ("low", "high", "options", "verdict"),
    [
        (0.0001, 0.001, {"metric": "froc"}, "agrees"),
        (-0.001, -0.0001, {"metric": "froc"}, "disagrees"),
        (-0.001, -0.0001, {"metric": "froc", "expect": "below"}, "agrees"),
        (-0.002, 0.002, {"metric": "froc"}, "no real difference"),
        (-0.001, 0.0021, {"metric": "froc"}, "too close to call"),
        (-0.0021, 0.001, {"metric": "froc"}, "too close to call"),
        (0.496, 0.504, {"metric": "auc", "reference": 0.5}, "no real difference"),
        (-1, 2, {"margin": 3}, "no real difference"),
        (0, 0, {"metric": "froc"}, "too close to call"),  # a model against itself
        (-0.001, 0.001, {}, "too close to call"),  # the measure's words set no margin
        (-0.001, 0.001, {"metric": "froc", "expect": "within"}, "agrees"),
        (0.003, 0.004, {"metric": "froc", "expect": "within"}, "disagrees"),
        (0.1, 0.2, {"setting": "It was set so."}, "setting"),
    ],
)
def test_verdicts(low, high, options, verdict):
    tested = judged(low, high, **options)
    assert tested.verdict == verdict
    assert Claim.from_json(to_json(tested)) == tested


def test_a_sure_but_tiny_effect_says_so():
    assert "too small to matter" in judged(0.0001, 0.001, metric="froc").remarks
    assert judged(0.0001, 0.003, metric="froc").remarks == ""


def test_the_table_says_only_once_that_an_effect_is_too_small():
    tested = judged(-0.001, 0.001, metric="froc")
    assert (tested.conclusion + tested.remarks).count("too small to matter") == 1


def test_prose_has_minus_signs_but_code_formulas_and_users_text_keep_their_hyphens(monkeypatch):
    shown = []
    monkeypatch.setattr(outputs, "display", lambda bundle, **_: shown.append(bundle["text/plain"]))
    learned("It changed by -0.0002 (or -0.000), in 3-4.5 days.", data="real")
    kept = f"`x -0.5`, $y = -0.5$, {literal('dose -0.50 (-1.0 to -0.2)')}\n```\nz = -0.5\n```"
    say(f"**-0.5** {kept}")
    assert shown == ["It changed by −0.0002 (or 0.000), in 3-4.5 days.", f"**−0.5** {kept}"]


def test_the_contests_interval_has_its_own_verdict():
    tested = judged(0.003, 0.005, metric="froc", contest=Estimate(0.002, -0.004, 0.009))
    assert (tested.verdict, tested.contest_verdict) == ("agrees", "too close to call")
    assert "−0.0040 to +0.0090 (too close to call)" in tested.remarks
    assert Claim.from_json(to_json(tested)) == tested


@pytest.mark.parametrize(
    "options", [{"metric": "FROC gain"}, {"metric": "froc", "margin": 0.1}, {"contest": 0.1}]
)
def test_senseless_options_are_refused(options):
    with pytest.raises(InputError):
        judged(0, 1, **options)


def test_a_finding_is_text_and_names_its_data(monkeypatch):
    shown = []
    monkeypatch.setattr(outputs, "display", lambda bundle, **_: shown.append(bundle))
    learned("<b> costs\n  $3", data="real prices")
    assert shown[0][MIME]["text"] == "<b> costs $3."
    assert "&lt;b&gt; costs $3." in shown[0]["text/html"]
    for text, data in [(" ", "real prices"), ("It costs 3.", "prices")]:
        with pytest.raises(InputError):
            learned(text, data=data)
