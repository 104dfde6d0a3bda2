"""Spacing: how far along the way each inbetween is drawn."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from inktween.errors import InktweenError

# Identifier: label and description. The first group has Interpolate Sequence's identifiers.
CURVES = {
    "LINEAR": ("Linear", "Even speed from key to key"),
    "CUSTOM": ("Custom", "Follow a curve that you draw"),
    "SINE": ("Sinusoidal", "The gentlest easing"),
    "QUAD": ("Quadratic", "Gentle easing"),
    "CUBIC": ("Cubic", "Moderate easing"),
    "QUART": ("Quartic", "Strong easing"),
    "QUINT": ("Quintic", "Very strong easing"),
    "EXPO": ("Exponential", "Almost still, then sudden"),
    "CIRC": ("Circular", "Easing along a quarter circle"),
    "BACK": ("Back", "Overshoot the key, then settle"),
    "BOUNCE": ("Bounce", "Rebound from the key in shrinking hops"),
    "ELASTIC": ("Elastic", "Swing about the key like a spring"),
}
CHARTS = {
    "HALVES": ("Halves", "Each drawing lies halfway between its neighbors"),
    "THIRDS": ("Thirds", "1/3, then 2/3, then thirds of the way that is left"),
    "FAVOR_FIRST": ("Favor First", "All drawings stay close to the first key"),
    "FAVOR_LAST": ("Favor Last", "All drawings stay close to the last key"),
    "SLOW_IN": ("Slow In", "Halve the way that is left: 1/2, 3/4, 7/8"),
    "SLOW_OUT": ("Slow Out", "Double the way that is done: 1/8, 1/4, 1/2"),
    "SLOW_BOTH": ("Slow Out and In", "Halves toward both keys: 1/8, 1/4, 1/2, 3/4, 7/8"),
    "FRACTIONS": ("Fractions", "Type the chart, or drag its ticks in the viewport"),
}
EASINGS = {
    "AUTO": ("Automatic", "Ease Out for Back, Bounce and Elastic, else Ease In"),
    "EASE_IN": ("Ease In", "The effect is at the first key"),
    "EASE_OUT": ("Ease Out", "The effect is at the last key"),
    "EASE_IN_OUT": ("Ease In and Out", "The effect is at both keys"),
}
DYNAMIC = ("BACK", "BOUNCE", "ELASTIC")
REACH = (-1.0, 2.0)  # A drawing may overshoot either key by the whole way, and no more.


@dataclass(frozen=True)
class Timing:
    kind: str = "LINEAR"
    easing: str = "AUTO"
    back: float = 1.702
    amplitude: float = 0.15
    period: float = 0.15
    favor: float = 0.15
    # FRACTIONS: one for each drawing. CUSTOM: even samples of the curve, its ends included.
    values: tuple[float, ...] = ()

    def fractions(self, span: int, offsets: Sequence[int]) -> list[float]:
        """The share of the way for drawings that stand `offsets` frames into a gap of `span`."""
        if self.kind in CHARTS:
            count = len(offsets)
            return [self._charted(number, count) for number in range(1, count + 1)]
        return [self._eased(offset / span) for offset in offsets]

    def _charted(self, number: int, count: int) -> float:
        from_end = count + 1 - number
        match self.kind:
            case "HALVES":
                return number / (count + 1)
            case "THIRDS":
                divided, odd = divmod(number, 2)
                return 1 - 3.0**-divided * (1 - odd / 3)
            case "FAVOR_FIRST":
                return self.favor * number / count
            case "FAVOR_LAST":
                return 1 - self.favor * from_end / count
            case "SLOW_IN":
                return 1 - 2.0**-number
            case "SLOW_OUT":
                return 2.0**-from_end
            case "SLOW_BOTH":
                nearness = 2.0 ** -(abs(number - from_end) / 2 + 1)
                return nearness if number < from_end else 1 - nearness
        return _sampled([0, *self.values, 1], number / (count + 1))

    def _eased(self, t: float) -> float:
        if self.kind == "LINEAR":
            return t
        if self.kind == "CUSTOM":
            return _sampled(self.values or (0, 1), t)
        easing = self.easing
        if easing == "AUTO":
            easing = "EASE_OUT" if self.kind in DYNAMIC else "EASE_IN"
        ease_in = self._ease_in(both_ends=easing == "EASE_IN_OUT")
        if easing == "EASE_IN":
            return ease_in(t)
        if easing == "EASE_OUT":
            return 1 - ease_in(1 - t)
        return ease_in(2 * t) / 2 if t < 0.5 else 1 - ease_in(2 - 2 * t) / 2

    def _ease_in(self, both_ends: bool) -> Callable[[float], float]:
        back = self.back * (1.525 if both_ends else 1)
        period = self.period or (0.45 if both_ends else 0.3)
        curves: dict[str, Callable[[float], float]] = {
            "SINE": lambda t: 1 - math.cos(t * math.pi / 2),
            "QUAD": lambda t: t**2,
            "CUBIC": lambda t: t**3,
            "QUART": lambda t: t**4,
            "QUINT": lambda t: t**5,
            "EXPO": lambda t: (1024**t - 1) / 1023,
            "CIRC": lambda t: 1 - math.sqrt(1 - t * t),
            "BACK": lambda t: t * t * ((back + 1) * t - back),
            "BOUNCE": _bounce,
            "ELASTIC": lambda t: _elastic(1 - t, self.amplitude, period),
        }
        return curves[self.kind]


def _bounce(t: float) -> float:
    """Parabolic hops, each half as long as the next; the last reaches 1 at its top."""
    time = 2.75 * t
    start, length = next(
        hop for hop in ((1.75, 2), (0.75, 1), (0.25, 0.5), (0, 0.25)) if time >= hop[0]
    )
    return (time - start) * (start + length - time)


def _elastic(left: float, amplitude: float, period: float) -> float:
    """A swing that grows until no time is `left`. A weak one is blended up to reach 1 then."""
    if amplitude >= 1:
        lead, strength = period / math.tau * math.asin(1 / amplitude), amplitude
    else:
        lead = period / 4
        strength = 1 + (amplitude - 1) * min(left / lead, 1)
    return strength * 1024**-left * math.sin((left + lead) * math.tau / period)


def _sampled(values: Sequence[float], t: float) -> float:
    last = len(values) - 1
    return _interpolated(range(last + 1), values, t * last)


def _interpolated(places: Sequence[float], values: Sequence[float], place: float) -> float:
    after = min(bisect_right(places, place), len(places) - 1)
    share = (place - places[after - 1]) / (places[after] - places[after - 1])
    return values[after - 1] + share * (values[after] - values[after - 1])


def drawn_frames(first: int, last: int, step: int) -> range:
    """The frames that get a drawing. Steps count from the first key; the last may be short."""
    return range(first + step, last, step)


def spacing(
    timing: Timing, first: int, last: int, step: int, charted: tuple[int, int] | None = None
) -> list[float]:
    """The share of the way for each of a gap's drawn frames.

    `charted` names outer keys that the timing belongs to, when breakdowns have divided their gap:
    each part then follows its own stretch of the chart.
    """
    frames = drawn_frames(first, last, step)
    start, end = charted or (first, last)
    places = drawn_frames(start, end, step)
    shares = timing.fractions(end - start, [place - start for place in places])
    if (start, end) == (first, last):
        return shares
    low, *inner, high = (
        _interpolated([start, *places, end], [0, *shares, 1], frame)
        for frame in (first, *frames, last)
    )
    if abs(high - low) < 1e-6:
        return [(frame - first) / (last - first) for frame in frames]
    return [min(max((share - low) / (high - low), REACH[0]), REACH[1]) for share in inner]


def parse_fractions(text: str) -> tuple[float, ...]:
    """A typed chart, such as "1/2 3/4 7/8" or "0.1, 0.5, 80%"."""
    values = []
    for word in text.replace(",", " ").split():
        try:
            value = float(word[:-1]) / 100 if word.endswith("%") else _number(word)
        except (ValueError, ZeroDivisionError):
            raise InktweenError(f"'{word}' in the chart is no fraction, like 1/2 or 0.5") from None
        if not REACH[0] <= value <= REACH[1]:
            raise InktweenError(f"'{word}' in the chart is not between -1 and 2")
        values.append(value)
    return tuple(values)


def _number(word: str) -> float:
    top, slash, bottom = word.partition("/")
    return float(top) / float(bottom) if slash else float(top)


def format_fraction(value: float, digits: int = 4) -> str:
    """As an animator would write it: 3/4 where that is exact, else 0.7312."""
    simple = Fraction(value).limit_denominator(16)
    return str(simple) if abs(simple - value) < 1e-4 else f"{round(value, digits):g}"
