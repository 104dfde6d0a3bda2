"""The learned matcher: attention over both keys' line points, which predicts each one's path.

Tensors are (B, 2, N, ...): gap, key, point. Each key sees time run from itself to the other, so the
two are treated alike. Coordinates are pixels of the square canvas.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from inktween.matching.canvas import CANVAS
from inktween.networks.base import Network

HEAD = 32  # channels in an attention head
PATCH = 7  # samples across a patch
LEVELS, FINE_LEVELS = 5, 3  # of the pyramid that describes a point, and that checks its landing
STEPS = (0.25, 0.5, 0.75)  # the times at which a path's bend is predicted
SURE = 0.9  # With this mean confidence, further rounds gain under a tenth of a pixel.


class Estimate(NamedTuple):
    flow: Tensor  # (B, 2, N, 2) to the other key
    bends: Tensor  # (B, 2, N, 3, 2) from the straight path, at STEPS
    shown: Tensor  # (B, 2, N, 4) logits that the point shows, at STEPS and in the other key
    right: Tensor  # (B, 2, N) logit that the flow is right
    scores: Tensor  # (B, 2, N, N) log-probability of each of the other key's points


class Given(NamedTuple):
    """What no round changes."""

    points: Tensor
    pins: Tensor
    forbidden: Tensor
    patches: Tensor  # the fine ones around each point
    theirs: list[Tensor]  # the other key's fine pictures


class Progress(NamedTuple):
    state: Tensor  # a row for each point
    match: Tensor  # (B, 2, N, 3) the flow to each point's best match, and its probability
    estimate: Estimate


def _pyramid(dots: Tensor) -> list[Tensor]:
    """Pictures of the lines through `dots` (B, 2, M, 2), from half the canvas's size down."""
    size, spots = CANVAS // 2, dots.flatten(0, 1)[:, :, None] / 2 - 0.5
    corner = torch.arange(4, device=dots.device)
    corners = spots.floor() + torch.stack([corner // 2, corner % 2], dim=-1)
    inside = corners.clamp(0, size - 1)
    cover = 1 - (inside - spots).square().sum(dim=-1).sqrt().flatten(1)
    cells = (inside[..., 1] * size + inside[..., 0]).long().flatten(1)
    picture = spots.new_zeros(spots.shape[0], size * size).scatter_reduce(1, cells, cover, "amax")
    levels = [picture.view(-1, 1, size, size)]
    for _ in range(LEVELS - 1):
        levels.append(1.7 * functional.avg_pool2d(levels[-1], 2))
    return levels


def _other(values: Tensor) -> Tensor:
    return values.index_select(1, torch.arange(1, -1, -1, device=values.device))


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


def _fused(operator: str, *inputs: Tensor, **settings: Any) -> Tensor:
    """One of ONNX Runtime's own operators, which spares it many passes over the same memory."""
    like = inputs[0]
    return torch.onnx.ops.symbolic(
        f"com.microsoft::{operator}",
        inputs,
        settings,
        dtype=like.dtype,
        shape=like.shape,
        version=1,
    )


def _turned(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Turns pairs of channels, half a head apart, by angles (..., HEAD / 2) for each head."""
    if torch.onnx.is_in_onnx_export():
        rows, first = heads.reshape(1, -1, HEAD), torch.zeros(1, dtype=torch.int64)
        tables = (x.reshape(-1, HEAD // 2) for x in (cos, sin))
        return _fused("RotaryEmbedding", rows, first, *tables).view_as(heads)
    a, b = heads.reshape(*cos.shape[:-1], HEAD).chunk(2, dim=-1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=-1).view_as(heads)


def _attended(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Attention in heads, for tensors (B, N, width)."""
    if torch.onnx.is_in_onnx_export():
        return _fused("MultiHeadAttention", query, key, value, num_heads=query.shape[-1] // HEAD)
    heads = (x.unflatten(-1, (-1, HEAD)).transpose(1, 2) for x in (query, key, value))
    return functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)


class Turns(NamedTuple):
    """The angles that stand for points' places, (B, 2, N, heads, HEAD / 2)."""

    cos: Tensor
    sin: Tensor


class Attention(nn.Module):
    """Queries, keys and values are all turned by their places, so only relative places count."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, state: Tensor, asking: Turns, asked: Turns, across: bool) -> Tensor:
        """`state` has a row for each point, which makes a layer one matrix product in ONNX."""
        shape = *asking.cos.shape[:3], state.shape[-1]
        query, key, value = self.project(self.norm(state)).chunk(3, dim=-1)
        parts = [_turned(query, *asking), _turned(key, *asked), _turned(value, *asked)]
        query, key, value = (part.view(shape) for part in parts)
        if across:
            key, value = _other(key), _other(value)
        heard = _attended(*(part.flatten(0, 1) for part in (query, key, value)))
        return self.merge(_turned(heard, asking.cos, -asking.sin).view_as(state))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.within, self.across = Attention(width), Attention(width)
        self.think = nn.Sequential(nn.LayerNorm(width), _mlp(width, 3 * width, width))

    def forward(self, state: Tensor, own: Turns, mirrored: Turns) -> Tensor:
        state = state + self.within(state, own, own, False)
        state = state + self.across(state, own, mirrored, True)
        return state + self.think(state)


class Update(nn.Module):
    """A better flow: the present one, the best match's or like points', plus a correction."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.describe, self.group = nn.Linear(width, 64), nn.Linear(width, 2 * HEAD)
        self.decide = _mlp(width + 5, width, 16)

    def forward(
        self, state: Tensor, points: Tensor, flow: Tensor, own: Turns, forbidden: Tensor
    ) -> tuple[Tensor, Estimate]:
        """Gives the flow and probability (B, 2, N, 3) of each point's best match too."""
        state = self.norm(state)
        descriptors = self.describe(state)
        likeness = (descriptors @ _other(descriptors).transpose(-1, -2)).float() / 4
        scores = (likeness - forbidden).log_softmax(dim=-1)
        best, choice = scores.detach().max(dim=-1, keepdim=True)
        matched = _other(points).gather(2, choice.expand(-1, -1, -1, 2)) - points
        query, key = (
            _turned(x, own.cos[..., 0, :], own.sin[..., 0, :])
            for x in self.group(state).chunk(2, -1)
        )
        kinship = ((query @ key.transpose(-1, -2)).float() / HEAD**0.5).softmax(dim=-1)
        with torch.autocast(state.device.type, enabled=False):
            borrowed = kinship @ flow
        offers = torch.stack([flow, matched, borrowed], dim=-2)
        evidence = ((offers[..., 1:, :] - flow[..., None, :]).flatten(-2) / 16).asinh()
        out = self.decide(torch.cat([state, evidence, best.exp()], dim=-1)).float()
        chosen = (out[..., :3, None].softmax(dim=-2) * offers).sum(dim=-2)
        flow = chosen + 6 * out[..., 3:5]
        scale = 2 + 0.05 * flow.detach().norm(dim=-1)[..., None, None]
        bends = scale * out[..., 5:11].unflatten(-1, (3, 2))
        estimate = Estimate(flow, bends, out[..., 11:15], out[..., 15], scores)
        return torch.cat([matched, best.exp()], dim=-1), estimate


class Matcher(Network):
    half_precision = False  # Canvas coordinates need more digits.
    frequencies: Tensor
    grids: Tensor

    def __init__(
        self, width: int = 160, opening: int = 4, closing: int = 2, rounds: int = 2
    ) -> None:
        """`opening` blocks match from nothing; `closing` blocks then run for `rounds`."""
        super().__init__(width=width, opening=opening, closing=closing, rounds=rounds)
        self.rounds = rounds
        self.embed = _mlp(LEVELS * PATCH**2 + 7, width, width)
        self.check = _mlp(2 * FINE_LEVELS * PATCH**2 + 8, width, width)
        self.opening = nn.ModuleList(Block(width) for _ in range(opening))
        self.closing = nn.ModuleList(Block(width) for _ in range(closing))
        self.first_update, self.update = Update(width), Update(width)
        self.register_buffer("frequencies", _frequencies(width // HEAD), persistent=False)
        self.register_buffer("grids", _grids(), persistent=False)

    def example(self) -> list[tuple[Tensor, tuple[int, ...]]]:
        dots, points = (torch.rand(1, 2, count, 2) * CANVAS for count in (300, 24))
        pins, forbidden = torch.zeros(1, 2, 24, 3), torch.zeros(1, 2, 24, 24)
        return [(dots, (2,)), (points, (2,)), (pins, (2,)), (forbidden, (2, 3))]

    def _patches(self, levels: list[Tensor], points: Tensor) -> Tensor:
        centres = functional.pad(points.flatten(0, 1) * (2 / CANVAS) - 1, (0, 1), value=1.0)
        with torch.autocast(points.device.type, enabled=False):
            spots = [(centres @ grid).unflatten(-1, (-1, 2)) for grid in self.grids[: len(levels)]]
        samples = [
            functional.grid_sample(level, own, align_corners=False)[:, 0]
            for level, own in zip(levels, spots, strict=True)
        ]
        return torch.cat(samples, dim=-1).unflatten(0, (-1, 2))

    def _places(self, here: Tensor, there: Tensor, like: Tensor) -> Turns:
        with torch.autocast(here.device.type, enabled=False):
            angles = torch.cat([here, there], dim=-1) @ self.frequencies
        angles = angles.unflatten(-1, (-1, HEAD // 2))
        return Turns(angles.cos().to(like.dtype), angles.sin().to(like.dtype))

    def _opened(
        self, dots: Tensor, points: Tensor, pins: Tensor, forbidden: Tensor
    ) -> tuple[Given, Progress]:
        levels = _pyramid(dots)
        theirs = [_other(x.unflatten(0, (-1, 2))).flatten(0, 1) for x in levels[:FINE_LEVELS]]
        flow, pinned = pins[..., :2], pins[..., 2:]
        patches = self._patches(levels, points)
        features = [patches, points * (2 / CANVAS) - 1, flow / 64, (flow / 8).asinh(), 3 * pinned]
        embedded = self.embed(torch.cat(features, dim=-1))
        given = Given(points, pins, forbidden, patches[..., : FINE_LEVELS * PATCH**2], theirs)
        state = embedded.float().flatten(0, 2)
        return given, self._passed(self.opening, self.first_update, given, state, flow, embedded)

    def _checked(self, given: Given, before: Progress) -> Progress:
        """One round: the closing blocks, told what lies where each point now lands."""
        flow, match = before.estimate.flow.detach(), before.match
        features = [
            given.patches,
            self._patches(given.theirs, given.points + flow),
            flow / 32,
            (flow / 8).asinh(),
            ((match[..., :2] - flow) / 8).asinh(),
            match[..., 2:],
            given.pins[..., 2:],
        ]
        news = self.check(torch.cat(features, dim=-1).flatten(0, 2))
        return self._passed(self.closing, self.update, given, before.state + news, flow, news)

    def _passed(
        self,
        blocks: nn.ModuleList,
        update: Update,
        given: Given,
        state: Tensor,
        flow: Tensor,
        like: Tensor,
    ) -> Progress:
        points, pins, forbidden, *_ = given
        own = self._places(points, points + flow, like)
        mirrored = self._places(points + flow, points, like)
        for block in blocks:
            state = block(state, own, mirrored)
        match, estimate = update(state.view(*points.shape[:3], -1), points, flow, own, forbidden)
        flow = estimate.flow.lerp(pins[..., :2], pins[..., 2:])
        return Progress(state, match, Estimate(flow, *estimate[1:]))

    def estimates(
        self, dots: Tensor, points: Tensor, pins: Tensor, forbidden: Tensor
    ) -> list[Estimate]:
        """The estimate after the opening blocks, and after each round.

        `dots` lie along the lines, a pixel apart. `pins` (B, 2, N, 3) holds a known flow and 1 for
        pinned points, else zeros. `forbidden` is subtracted from the score of each pair of points.
        """
        given, *stages = self._opened(dots, points, pins, forbidden)
        for _ in range(self.rounds):
            stages.append(self._checked(given, stages[-1]))
        return [stage.estimate for stage in stages]

    def forward(
        self, dots: Tensor, points: Tensor, pins: Tensor, forbidden: Tensor
    ) -> tuple[Tensor, ...]:
        """The flow, bends and chances after the last round, or after a sure first one."""
        given, opened = self._opened(dots, points, pins, forbidden)
        first = self._checked(given, opened)

        early = _answer(first.estimate)

        def go_on() -> tuple[Tensor, ...]:
            last = first
            for _ in range(self.rounds - 1):
                last = self._checked(given, last)
            return _answer(last.estimate)

        sure = early[-1].mean() > SURE
        if torch.onnx.is_in_onnx_export():
            return torch.cond(sure, lambda: tuple(x.clone() for x in early), go_on)
        return early if sure else go_on()


def _answer(estimate: Estimate) -> tuple[Tensor, ...]:
    return estimate.flow, estimate.bends, estimate.shown.sigmoid(), estimate.right.sigmoid()


def _grids() -> Tensor:
    """(LEVELS, 3, 2 * PATCH ** 2) the maps from a point's (x, y, 1) to the spots of its patches."""
    steps = torch.arange(PATCH) - PATCH // 2
    offsets, copies = torch.cartesian_prod(steps, steps).flatten(), torch.eye(2).repeat(1, PATCH**2)
    return torch.stack([torch.vstack([copies, offsets * 4 * 2**n / CANVAS]) for n in range(LEVELS)])


def _frequencies(heads: int) -> Tensor:
    """(4, heads * HEAD / 2) waves over a point's place in its own key and in the other.

    In each head, eight waves follow its own place, three its flow, two its other place and three
    nothing. Heads go from wide to narrow.
    """
    pairs = HEAD // 2
    mix = torch.tensor([[1.0, 0]] * 8 + [[-1, 1]] * 3 + [[0, 1]] * 2 + [[0, 0]] * 3)
    order = torch.arange(heads * pairs).view(heads, pairs)
    direction = 2.39996 * order  # The golden angle spreads the directions evenly.
    octave = torch.linspace(0.6, -1.8, heads)[:, None] + 3.2 * (order * 0.7549 % 1)
    waves = (
        torch.stack([direction.cos(), direction.sin()], dim=1)
        * (2 * torch.pi / 110)
        / 2 ** octave[:, None]
    )
    return torch.cat([waves * mix[:, 0], waves * mix[:, 1]], dim=1).transpose(0, 1).flatten(1)
