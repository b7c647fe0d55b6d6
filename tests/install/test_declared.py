import ast
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import workup


def _imported():
    for path in Path(workup.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_the_dependencies_are_the_packages_that_are_imported(project):
    extras = project["optional-dependencies"]
    needs = [*project["dependencies"], *extras["cluster"], *extras["postgres"]]
    declared = {canonicalize_name(Requirement(need).name) for need in needs}
    modules = {name.partition(".")[0] for name in _imported()} - sys.stdlib_module_names - {"workup"}
    providers = packages_distributions()
    provided = {name: set(map(canonicalize_name, providers[name])) for name in modules}
    # pandas is imported only to answer someone who gave a pandas frame.
    assert {name for name in modules if not provided[name] & declared} == {"pandas"}
    # Django's settings name this one.
    assert declared - set().union(*provided.values()) == {"whitenoise"}
