"""The only commands that are passed over in following a page, each with the reason.

`test_pages.py` still checks their syntax, and that the flags, targets and scripts that they name exist.
"""

import re

NOT_RUN = {
    r"(python3? -m venv|python -m pip install|\S+/pip install|source \S+/activate)": (
        "It installs. tests/install does the same in a folder of its own."
    ),
    r"(useradd|sudo) ": "It changes the machine's accounts, or those of its PostgreSQL.",
    r"make (\S*test|lint|references|messages|bench)\b|python -m benchmarks": (
        "It checks, rewrites or times the checkout that is under test."
    ),
    r"python recipes/": "Its data are no part of Workup. test_recipes_page.py types it where they are at hand.",
}


def is_run(command):
    return not any(re.match(pattern, command) for pattern in NOT_RUN)
