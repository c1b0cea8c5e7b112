"""Test a claim: compare an effect's confidence interval with what the claim predicts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from html import escape
from typing import Any, Literal

from IPython import get_ipython

from kit.errors import InputError
from kit.lesson.formatting import BAD, GOOD, OPEN, box, number, sentence
from kit.lesson.outputs import checked_label, emit, to_json

AGREES, DISAGREES = "agrees", "disagrees"
NO_DIFFERENCE, TOO_CLOSE = "no real difference", "too close to call"
VERDICTS = (AGREES, DISAGREES, NO_DIFFERENCE, TOO_CLOSE)
SETTING = "setting"  # The verdict of a claim that is true by the simulator's design.

# The smallest effect that would matter, for each metric. Never change one to suit a result.
MARGINS = {
    "sensitivity": 0.02,  # This is two of the contest's 118 cancers.
    "froc": 0.002,  # This is that sensitivity over a window of 0.1 false alarms per image.
    "auc": 0.005,  # This much is lost when an AUC is rounded to the usual two decimals.
    "ber": 0.01,  # This is one error in a hundred.
    "share": 0.01,  # This is one case in a hundred, as in an accuracy.
    "points": 1.0,  # This is the same for a BER or a share that is given in percent.
}

Interval = tuple[float, float]


@dataclass(frozen=True)
class Claim:
    """A tested claim, as `claim` returns it. Its fields hold that function's arguments.

    `verdict` follows from them, and `from_json` reads a claim back from `results.json`.

    Examples
    --------
    >>> tested = claim("gain", "It helps.", measure="gain", effect=2, interval=(1, 3),
    ...                data="simulated cohort")
    >>> tested.verdict, tested.scope, tested.interval
    ('agrees', 'in this simulation', (1.0, 3.0))
    """

    id: str
    statement: str
    source: str
    measure: str
    effect: float
    interval: Interval
    data: str
    expect: str
    reference: float = 0.0
    margin: float | None = None
    contest_interval: Interval | None = None
    setting: str = ""
    method: str = ""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Claim":
        """Build the claim that an entry of `results.json` describes."""

        def read(value: Any) -> float:
            return math.nan if value is None else float(value)

        values = {field.name: stored[field.name] for field in fields(cls) if field.name in stored}
        for name in ("interval", "contest_interval"):
            if values.get(name):
                values[name] = tuple(map(read, values[name]))
        return cls(**{**values, "effect": read(stored["effect"])})

    @property
    def verdict(self) -> str:
        """Return one of `VERDICTS`, or "setting" for a claim that is not scored."""
        if self.setting:
            return SETTING
        return TOO_CLOSE if math.isnan(self.effect) else self._judge(self.interval)

    @property
    def contest_verdict(self) -> str | None:
        """Return the verdict from a test set of the contest's size, or None if none was given."""
        return self._judge(self.contest_interval) if self.contest_interval else None

    def _judge(self, interval: Interval) -> str:
        """Return the verdict that follows from a confidence interval of the effect."""
        # Rounding keeps floating-point error from moving an end of the interval off the reference.
        low, high = (round(end - self.reference, 12) for end in interval)
        if math.isnan(low) or math.isnan(high):
            return TOO_CLOSE
        margin = self.margin or 0.0
        # An interval of zero width, from a bootstrap that saw no difference, proves nothing.
        small = -margin <= low < high <= margin
        holds, fails = {
            "above": (low > 0, high < 0),
            "below": (high < 0, low > 0),
            "within": (small, low > margin or high < -margin),
        }[self.expect]
        if holds:
            return AGREES
        if fails:
            return DISAGREES
        return NO_DIFFERENCE if small else TOO_CLOSE

    @property
    def scope(self) -> str:
        """Return a phrase that names the kind of data, since only real data can confirm a paper."""
        if self.data.casefold().startswith("simulated"):
            return "in this simulation"
        return "on real data" if self.data.casefold().startswith("real") else "on made-up data"

    @property
    def texts(self) -> dict[str, str]:
        """Return the formatted effect, interval, expectation and contest-sized interval."""
        spec = self._number_format()
        # The effect is a difference, so show its sign.
        if self.reference == 0 or min(self.interval) < 0:
            spec = "+" + spec

        def span(interval: Interval) -> str:
            if any(map(math.isnan, interval)):
                return "no interval"
            return " to ".join(number(end, spec) for end in interval)

        side = f"within {self.margin:.4g} of" if self.expect == "within" else self.expect
        return {
            "effect": number(self.effect, spec),
            "interval": span(self.interval),
            "expected": f"{side} {number(self.reference, '.4g')}",
            "contest": span(self.contest_interval) if self.contest_interval else "",
        }

    @property
    def headline(self) -> str:
        """Return the verdict as a sentence."""
        if self.setting:
            return "A setting of the simulator, so not scored."
        return f"{self.verdict.capitalize()} {self.scope}."

    @property
    def conclusion(self) -> str:
        """Return what can be concluded from the verdict, given the kind of data."""
        if self.setting:
            return f"This is no evidence for the claim. {sentence(self.setting)}"
        found = {
            AGREES: "The whole confidence interval supports the claim",
            DISAGREES: "The whole confidence interval contradicts the claim",
            NO_DIFFERENCE: "Any effect is too small to matter",
            TOO_CLOSE: "The confidence interval is too wide to decide the claim",
        }[self.verdict]
        if self.data.casefold().startswith("real"):
            return f"{found} on this data set."
        return f"{found} {self.scope}. Real data may behave differently."

    @property
    def remarks(self) -> str:
        """Return the sentences that qualify the verdict, or "" if there are none."""
        if self.setting:
            return sentence(self.setting)
        remarks = []
        if self.margin and self.expect != "within" and self.verdict != TOO_CLOSE:
            ends = [round(abs(end - self.reference), 12) for end in self.interval]
            if max(ends) <= self.margin:
                remarks.append(f"The effect is within the margin of {self.margin:.4g}.")
                if self.verdict != NO_DIFFERENCE:  # That verdict's conclusion already says so.
                    remarks.append("It is too small to matter.")
        if self.contest_interval:
            contest = f"{self.texts['contest']} ({self.contest_verdict})"
            remarks.append(f"A test of the contest's size gives {contest}.")
        return " ".join(remarks)

    def _number_format(self) -> str:
        """Return a format that shows three digits of the largest number.

        It normally has at most four decimals, so that the claims in a table line up.
        """
        sizes = [abs(v) for v in (self.effect, *self.interval) if math.isfinite(v) and v]
        largest = max(sizes, default=0.01)
        if not 5e-5 <= largest < 1e15:
            return ".1e"
        decimals = min(max(2 - math.floor(math.log10(largest)), 0), 4)
        if largest == 1:  # A perfect score gets as many decimals as the scores just below it.
            decimals += 1
        # Add decimals until no end of a decisive interval looks equal to the reference.
        if self.verdict in (AGREES, DISAGREES) and self.expect != "within":
            while decimals < 12 and any(
                round(end, decimals) == round(self.reference, decimals) for end in self.interval
            ):
                decimals += 1
        return f",.{decimals}f"

    def _ipython_display_(self) -> None:
        """Display nothing, because `claim` has already shown the verdict."""


def claim(
    id: str,
    statement: str,
    *,
    source: str = "",
    measure: str,
    effect: Any,
    interval: Iterable[float] | None = None,
    data: str,
    expect: Literal["above", "below", "within"] = "above",
    reference: float = 0.0,
    margin: float | None = None,
    metric: str | None = None,
    contest: Any = None,
    setting: str = "",
    method: str = "",
) -> Claim:
    """Judge a claim, show the verdict, and list it in the table at the end of the report.

    Return a `Claim`. Its `verdict` is "agrees" if the whole confidence interval supports the claim,
    and "disagrees" if the whole interval contradicts it. Otherwise it is "no real difference" if
    the interval lies within the margin, and "too close to call" if it does not.

    Parameters
    ----------
    id, statement, source
        A name that is unique in the notebook, the claim as a sentence, and who made it.
    measure
        What `effect` measures, in words.
    effect, interval
        A number and its (low, high); or an `Estimate`, which has both.
    data
        What it was measured on. It starts with "simulated", "real" or "made-up".
    expect, reference
        The claim is that the effect lies "above" or "below" `reference`, or "within" the margin
        of it.
    metric, margin
        The smallest effect that would matter. `metric` takes it from `MARGINS`, and `margin` gives
        it for a measure that is not there.
    contest
        The `Estimate` from a test of the contest's size, to show beside this one.
    setting
        How the simulator was set to make the claim true. The verdict is then "setting".
    method
        What was done to test the claim, in a sentence or two, for the table.

    Examples
    --------
    >>> claim("pool-helps", "Re-ordering raises FROC.", measure="FROC gain", effect=0.002,
    ...       interval=(-0.001, 0.005), data="simulated cohort").verdict
    'too close to call'
    >>> claim("clip", "Clipping raises FROC.", measure="FROC gain", metric="froc", effect=0.0001,
    ...       interval=(-0.0005, 0.0007), data="simulated cohort").verdict
    'no real difference'
    """
    if expect not in ("above", "below", "within"):
        raise InputError(f"expect= must be 'above', 'below' or 'within', not {expect!r}.")
    if metric is not None:
        if metric not in MARGINS or margin is not None:
            raise InputError(f"Give either a margin=, or a metric= out of {', '.join(MARGINS)}.")
        margin = MARGINS[metric]
    if margin is None and expect == "within":
        raise InputError("expect='within' needs a metric= or a margin=.")
    if margin is not None and not margin >= 0:
        raise InputError(f"margin= must be 0 or more, not {margin}.")
    if contest is not None and not hasattr(contest, "interval"):
        raise InputError(f"contest= takes an Estimate, not a {type(contest).__name__}.")
    if interval is None:
        if not hasattr(effect, "interval"):
            raise InputError("A claim needs an interval=, unless its effect is an Estimate.")
        effect, interval = effect.value, effect.interval
    if not math.isfinite(reference):
        raise InputError(f"reference= must be a finite number, not {reference}.")
    tested = Claim(
        id=id,
        statement=statement,
        source=source,
        measure=measure,
        effect=float(effect),
        interval=_checked_interval(interval),
        data=checked_label(data),
        expect=expect,
        reference=float(reference),
        margin=None if margin is None else float(margin),
        contest_interval=None if contest is None else _checked_interval(contest.interval),
        setting=setting,
        method=method,
    )
    if get_ipython():
        _show(tested)
    return tested


def _checked_interval(interval: Iterable[float]) -> Interval:
    """Return an interval as two floats. Raise an error unless it is (low, high)."""
    ends = [float(end) for end in interval]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InputError(f"interval= must be (low, high), not {ends}.")
    return ends[0], ends[1]


def _show(tested: Claim) -> None:
    """Display a claim with its verdict, and store it for the report."""
    numbers = "{effect} ({interval}); claimed to be {expected}.".format(**tested.texts)
    parts = [f"{tested.measure}: {numbers}", tested.remarks, f"Data: {tested.data.rstrip('.')}."]
    evidence, verdict = " ".join(filter(None, parts)), tested.headline
    source = f" ({tested.source})" if tested.source else ""
    html = box(
        f"<b>Claim.</b> {escape(tested.statement + source)}<br><b>{verdict}</b> {escape(evidence)}",
        {AGREES: GOOD, DISAGREES: BAD}.get(tested.verdict, OPEN),
    )
    shown = {"text/html": html, "text/plain": f"{tested.statement}\n{verdict} {evidence}"}
    verdicts = {"verdict": tested.verdict, "contest_verdict": tested.contest_verdict}
    emit("claim", {**to_json(tested), **verdicts}, shown)
