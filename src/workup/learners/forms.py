"""The forms that a fitted model can take. Each is plain arrays, with `scores(x, kind)`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from workup.arrays import Floats, Stored
from workup.learners.forest import Boosted
from workup.learners.kernel import Kernel
from workup.learners.linear import Discriminants, Linear
from workup.learners.network.fitted import Networks
from workup.learners.warp import Warp
from workup.stats.kinds import Kind


@dataclass(frozen=True)
class Member:
    predictor: Predictor
    warped: bool


@dataclass(frozen=True)
class Blend:
    """Scores are centre + the sum over members of weight x (the member's scores - centre)."""

    members: tuple[Member, ...]
    warp: Warp | None
    weights: Stored
    """(stack, members)"""
    centre: Stored
    """(stack, scores, 1)"""
    form: Literal["blend"] = "blend"

    def each(self, x: Floats, kind: Kind) -> Floats:
        """(members, stack, scores, rows)"""
        warped = self.warp.apply(x) if self.warp else x
        return np.stack([one.predictor.scores(warped if one.warped else x, kind) for one in self.members])

    def combine(self, each: Floats) -> Floats:
        return self.centre + np.einsum("sj,jsmn->smn", self.weights, each - self.centre)

    def scores(self, x: Floats, kind: Kind) -> Floats:
        return self.combine(self.each(x, kind))

    def pruned(self) -> Blend:
        """Without the members that have no weight."""
        used = self.weights.sum(0) > 0
        used[np.argmax(used)] = True
        members = tuple(member for member, kept in zip(self.members, used, strict=True) if kept)
        return Blend(members, self.warp, self.weights[:, used], self.centre)


Predictor: TypeAlias = Annotated[
    Linear | Discriminants | Kernel | Networks | Boosted | Blend, Field(discriminator="form")
]
