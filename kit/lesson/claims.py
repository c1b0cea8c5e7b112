"""Claims put to the test: an effect, its interval, and the verdict that follows from them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from html import escape
from typing import Any, Literal

from IPython import get_ipython

from kit.errors import InputError
from kit.lesson.looks import BAD, GOOD, OPEN, box, number
from kit.lesson.outputs import checked_label, emit, to_json

AGREES, DISAGREES, TOO_CLOSE = "agrees", "disagrees", "too close to call"


@dataclass(frozen=True)
class Claim:
    """A tested claim, as `claim` returns it. Its fields are that function's arguments.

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
    interval: tuple[float, float]
    data: str
    expect: str
    reference: float = 0.0
    margin: float | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Claim":
        """The claim that an entry of `results.json` describes."""
        values = {field.name: stored[field.name] for field in fields(cls)}
        effect, low, high = (
            math.nan if v is None else float(v) for v in (stored["effect"], *stored["interval"])
        )
        return cls(**{**values, "effect": effect, "interval": (low, high)})

    @property
    def verdict(self) -> str:
        """Either "agrees" or "disagrees" if the whole interval does, or "too close to call"."""
        # Rounded, so that an interval that touches the reference isn't cleared by rounding error.
        low, high = (round(end - self.reference, 12) for end in self.interval)
        if math.isnan(low) or math.isnan(high) or math.isnan(self.effect):
            return TOO_CLOSE
        if self.margin is not None:
            # A bootstrap that never saw a difference has no width, and cannot say how small it is.
            holds = -self.margin <= low < high <= self.margin
            fails = low > self.margin or high < -self.margin
        else:
            holds, fails = (low > 0, high < 0) if self.expect == "above" else (high < 0, low > 0)
        return AGREES if holds else DISAGREES if fails else TOO_CLOSE

    @property
    def scope(self) -> str:
        """The words that limit the verdict: invented data cannot confirm a paper."""
        if self.data.casefold().startswith("simulated"):
            return "in this simulation"
        return "on real data" if self.data.casefold().startswith("real") else "on made-up data"

    @property
    def texts(self) -> dict[str, str]:
        """The effect, its interval and what the claim expects, as they are printed."""
        spec = self._digits()
        if self.reference == 0 or min(self.interval) < 0:  # a difference
            spec = "+" + spec
        low, high = (number(end, spec) for end in self.interval)
        unknown = any(map(math.isnan, self.interval))
        side = self.expect if self.margin is None else f"within {self.margin:.4g} of"
        return {
            "effect": number(self.effect, spec),
            "interval": "no interval" if unknown else f"{low} to {high}",
            "expected": f"{side} {number(self.reference, '.4g')}",
        }

    def _digits(self) -> str:
        """Three digits of the largest number, in four decimals at most, so that claims line up."""
        sizes = [abs(v) for v in (self.effect, *self.interval) if math.isfinite(v) and v]
        largest = max(sizes, default=0.01)
        if not 5e-5 <= largest < 1e15:
            return ".1e"
        decimals = min(max(2 - math.floor(math.log10(largest)), 0), 4) + (largest == 1)
        # An end that decides the verdict must not print as the value that it clears.
        if self.verdict != TOO_CLOSE and self.margin is None:
            while decimals < 12 and any(
                round(end, decimals) == round(self.reference, decimals) for end in self.interval
            ):
                decimals += 1
        return f",.{decimals}f"

    def _ipython_display_(self) -> None:
        """`claim` has shown it already; as a cell's last line it must not show twice."""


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
) -> Claim:
    """Judge a claim, show the verdict, and enter it in the report's scorecard.

    Returns a `Claim`, whose `verdict` is "agrees", "disagrees" or "too close to call".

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
    expect, reference, margin
        The claim is that the effect lies "above" or "below" `reference`, or "within" `margin`
        of it.

    Examples
    --------
    >>> claim("pool-helps", "Re-ordering raises FROC.", measure="FROC gain", effect=0.002,
    ...       interval=(-0.001, 0.005), data="simulated cohort").verdict
    'too close to call'
    """
    if expect not in ("above", "below", "within"):
        raise InputError(f"expect= must be 'above', 'below' or 'within', not {expect!r}.")
    if (expect == "within") != (margin is not None) or (margin is not None and not margin >= 0):
        raise InputError("expect='within' needs a margin= of 0 or more; the others take none.")
    if interval is None:
        if not hasattr(effect, "interval"):
            raise InputError("A claim needs an interval=, unless its effect is an Estimate.")
        effect, interval = effect.value, effect.interval
    ends = [float(end) for end in interval]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InputError(f"interval= must be (low, high), not {ends}.")
    if not math.isfinite(reference):
        raise InputError(f"reference= must be a finite number, not {reference}.")
    tested = Claim(
        id=id,
        statement=statement,
        source=source,
        measure=measure,
        effect=float(effect),
        interval=(ends[0], ends[1]),
        data=checked_label(data),
        expect=expect,
        reference=float(reference),
        margin=None if margin is None else float(margin),
    )
    if get_ipython():
        _show(tested)
    return tested


def _show(tested: Claim) -> None:
    verdict = f"{tested.verdict.capitalize()} {tested.scope}."
    evidence = "{0}: {effect} ({interval}); claimed to be {expected}. Data: {1}.".format(
        tested.measure, tested.data.rstrip("."), **tested.texts
    )
    source = f" ({tested.source})" if tested.source else ""
    html = box(
        f"<b>Claim.</b> {escape(tested.statement + source)}<br><b>{verdict}</b> {escape(evidence)}",
        {AGREES: GOOD, DISAGREES: BAD, TOO_CLOSE: OPEN}[tested.verdict],
    )
    shown = {"text/html": html, "text/plain": f"{tested.statement}\n{verdict} {evidence}"}
    emit("claim", {**to_json(tested), "verdict": tested.verdict}, shown)
