"""The files that bench/doors.py reads, written into the present folder."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from experiments import WRONG, record
from random_models import spectral_model

import lbnmpc
from gp_learner.recordings.bag_writer import BagWriter
from lbnmpc_core.messages import Transition
from lbnmpc_core.plants import cartpole, cogging
from lbnmpc_core.settings import PlantSettings

COLUMNS = ["t", *cartpole.names]


def main():
    nominal = lbnmpc.Model(WRONG["length"])
    episodes = record(cogging, nominal, 250)
    # A variance has at most 200 points, so the largest model has the same as the one before.
    uncertainties = [lbnmpc.learn(episodes[:5], nominal, kernel="spectral", points=n).uncertainty for n in (20, 200)]
    for points, uncertainty in zip((20, 200, 2000), [*uncertainties, uncertainties[-1]], strict=True):
        replace(spectral_model(cartpole, points), uncertainty=uncertainty).save(f"{points}.model")
    for seconds in (5, 250):
        rows = np.vstack([np.c_[e.t, e.x, e.u] for e in episodes[: seconds // 5]])
        pd.DataFrame(rows, columns=COLUMNS).to_csv(f"{seconds}s.csv", index=False)
    for count in (1000, 1_000_000):
        rows = np.c_[np.arange(count) / 100, np.random.default_rng(0).normal(size=(count, 5))]
        np.savetxt(f"{count}.csv", rows, "%.6f", ",", header=",".join(COLUMNS))
        pd.DataFrame(rows, columns=COLUMNS).to_parquet(f"{count}.parquet")
    for count in (1000, 100_000):
        bag = BagWriter(Path(f"{count}_bag"), "/transition", PlantSettings())
        for k in range(count):
            bag.write(Transition(1, k, 0.01, rows[k, 1:5], rows[k, 5:], rows[k + 1, 1:5]), k)
        bag.close()


if __name__ == "__main__":
    main()
