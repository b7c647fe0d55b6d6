"""What the recipes share: their arguments, and the table that ends each."""

import argparse
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path

import workup

Figures = dict[str, float]
"""By name; a name that ends in "accuracy" is a share."""


def run(recipe: Callable[[Path, Path], tuple[Figures, dict[str, workup.Result]]], about: str | None) -> None:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--out", type=Path, default=Path("recipe-results"), help="the folder for reports and plots"
    )
    arguments = parser.parse_args()
    try:
        own, validated = recipe(arguments.data, arguments.out)
    except workup.WorkupError as error:
        parser.exit(2, f"{error}\n")
    print(side_by_side(own, validated))
    print(f"\nReports and plots are in {arguments.out}")


def side_by_side(own: Figures, validated: dict[str, workup.Result]) -> str:
    left = [f"{name}: {value:{'.1%' if name.endswith('accuracy') else '.6g'}}" for name, value in own.items()]
    right = []
    for title, result in validated.items():
        for name in (name for name in ("accuracy", "auc", "r2", "rmse") if name in result.metrics):
            one, form = result.metrics[name], ".1%" if name == "accuracy" else ".2f"
            limits = f"{one.low:{form}} to {one.high:{form}}; no information {one.baseline:{form}}"
            right.append(f"{title}, {name}: {one.estimate:{form}} ({limits})")
    width = max(map(len, left)) + 4
    lines = zip_longest(["THE STUDY'S PROTOCOL", *left], ["VALIDATED", *right], fillvalue="")
    return "\n" + "\n".join((one.ljust(width) + other).rstrip() for one, other in lines)
