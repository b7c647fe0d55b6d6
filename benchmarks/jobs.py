"""A long validation on one process and on two, start-up included."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import workup
from benchmarks.timing import at_least, print_header, print_row, seconds
from workup.examples import write_example

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        study = write_example("diabetes", Path(folder))
        times = [seconds(partial(workup.fit, study, rules="", resamples=200, jobs=jobs)) for jobs in (1, 2)]
    print_header("One job", "Two jobs", "Gain", "Target")
    print_row(*(f"{time:.1f} s" for time in times), *at_least(times[0] / times[1], 1.6))
