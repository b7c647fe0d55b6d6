"""Older formats of the model file, rewritten as the present one. Their predictions do not change."""

from typing import Any

import numpy as np

from workup.model.old_variables import with_judgements

Contents = dict[str, Any]


def from_format_1(model: Contents, arrays: Contents) -> Contents:
    """Format 1 is the case of one stratum, with measurements on their own scale.

    Its update, if any, stays inside the predictor, and its interval comes from its one posterior.
    """

    def stored(name: str, array: Any) -> str:
        arrays[f"migrated/{name}"] = array
        return f"migrated/{name}"

    model, joint = dict(model), model["fitted"]["joint"]
    columns = int(arrays[joint["related"]].sum())
    strata = {
        "shares": stored("shares", np.ones((1, 1))),
        "means": stored("means", np.zeros((1, columns, 1))),
        "patients": stored("patients", np.ones((1, 1))),
        "noise": stored("noise", np.zeros((1, columns))),
        "stretch": stored("stretch", np.ones((1, columns))),
    }
    model["fitted"] = model["fitted"] | {"joint": joint | {"scores": None, "strata": strata}}
    model["variables"] = with_judgements(
        model["variables"], *(arrays[joint["margins"][one]][0] for one in ("mean", "scale"))
    )
    # It kept the rules even if its learner ignored them. A tuned learner's description does not say which.
    if "the rules" not in model["method"] and not model["method"].startswith("the best of"):
        model["rules"] = ""
    posterior = model.pop("posterior")
    model["uncertainty"] = posterior and {"posterior": posterior}
    model["population"] = {
        "mean": stored("mean", arrays[joint["margins"]["mean"]][0]),
        "sd": stored("sd", arrays[joint["margins"]["scale"]][0]),
        "farthest": model.pop("farthest"),
    }
    return model
