"""Many trials at once."""

import os
from contextlib import closing

import pandas as pd

from lbnmpc.studies import workers


def on_all_cores(work, cases):
    """A table with a row for what `work` gives for each case."""
    with closing(workers.on_cores(work, list(cases), os.cpu_count())) as finished:
        results = dict(finished)
    for case, result in results.items():
        if isinstance(result, BaseException):
            raise RuntimeError(f"{case} crashed") from result
    return pd.DataFrame(results.values())
