"""The forms that a fitted model can take. Each is plain arrays, with `scores(x, kind)`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from workup.arrays import Floats, Stored
from workup.learners.forest import Boosted
from workup.learners.informed.layered import RuleNetwork
from workup.learners.informed.score import Informed
from workup.learners.kernel import Kernel
from workup.learners.linear import Discriminants, Linear
from workup.learners.network.fitted import Networks
from workup.learners.revision import Revision
from workup.learners.warp import Warp
from workup.stats.kinds import Kind


@dataclass(frozen=True)
class Member:
    predictor: Predictor
    warped: bool


@dataclass(frozen=True)
class Weighting:
    weights: Stored
    intercepts: Stored | None


@dataclass(frozen=True)
class Blend:
    """Scores are centre + the sum over members of weight x (the member's scores - centre)."""

    members: tuple[Member, ...]
    warp: Warp | None
    weights: Stored
    """(stack, members)"""
    centre: Stored
    """(stack, scores, 1)"""
    also: Weighting | None = None
    """Another weighting, which validation compares with this one."""
    intercepts: Stored | None = None
    """(stack, scores, 1): added to the scores."""
    form: Literal["blend"] = "blend"

    def each(self, x: Floats, kind: Kind) -> Floats:
        """(members, stack, scores, rows)"""
        warped = self.warp.apply(x) if self.warp else x
        return np.stack([one.predictor.scores(warped if one.warped else x, kind) for one in self.members])

    def combine(self, each: Floats) -> Floats:
        scores = self.centre + np.einsum("sj,jsmn->smn", self.weights, each - self.centre)
        return scores if self.intercepts is None else scores + self.intercepts

    def compared(self, x: Floats, kind: Kind) -> Floats:
        """The blend's scores, each member's, and those of any other weighting."""
        each = self.each(x, kind)
        also = [] if self.also is None else [replace(self, **vars(self.also)).combine(each)]
        return np.stack([self.combine(each), *each, *also])

    def scores(self, x: Floats, kind: Kind) -> Floats:
        return self.combine(self.each(x, kind))

    def pruned(self) -> Blend:
        """Without the members that have no weight."""
        used = self.weights.sum(0) > 1e-6
        used[np.argmax(used)] = True
        members = tuple(member for member, kept in zip(self.members, used, strict=True) if kept)
        return replace(self, members=members, weights=self.weights[:, used], also=None)


@dataclass(frozen=True)
class Updated:
    old: Predictor
    """A stack of one."""
    revision: Revision
    form: Literal["updated"] = "updated"

    def scores(self, x: Floats, kind: Kind) -> Floats:
        old = self.old.scores(np.hstack([*x])[None], kind).reshape(-1, len(x), x.shape[-1]).swapaxes(0, 1)
        return self.revision.apply(old, x, kind)


Predictor: TypeAlias = Annotated[
    Linear | Discriminants | Kernel | Networks | Boosted | Informed | RuleNetwork | Blend | Updated,
    Field(discriminator="form"),
]
