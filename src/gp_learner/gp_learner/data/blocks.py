"""Blocks of time: those that are held out to judge by, and those that a search makes do with."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d

from gp_learner.data.samples import Samples
from gp_learner.data.stillness import WINDOW
from lbnmpc_core.arrays import Indices

FEWEST = 40
"""Steps of motion that learning takes. They make five held-out blocks of two."""
BLOCKS, LENGTH = 40, 25
"""One block in four is held out, and ten pairs give a t-test most of its power. A long recording has up to four times
as many, of this many steps, so that what happens seldom is met in several."""
GOLDEN = (5**0.5 - 1) / 2


class TooLittleData(ValueError):
    pass


@dataclass(frozen=True)
class Split:
    """`blocks` numbers each row's held-out block from 0, and is -1 where the row is for training."""

    samples: Samples
    blocks: Indices

    @classmethod
    def of(cls, samples: Samples, dt: float, seen: int) -> "Split":
        """The first `seen` episodes cannot judge, since the model in use was chosen on them."""
        fresh = (samples.episode >= seen) & ~samples.resting
        if (steps := round(fresh.sum() * samples.step / dt)) < FEWEST:
            since = " since the model in use was put in" * bool(seen)
            raise TooLittleData(f"there are {steps} steps of motion{since}, and learning takes at least {FEWEST}")
        count = int(np.clip(steps // LENGTH // 4 * 4, BLOCKS, 4 * BLOCKS)) if steps >= 2 * FEWEST else BLOCKS // 2
        block = (np.cumsum(fresh) - 1) * count // fresh.sum()
        # The golden ratio picks one block in each four. A regular pattern would always miss one phase of a routine.
        held = block % 4 == (2 + 4 * GOLDEN * (block // 4)).astype(int) % 4
        return cls(samples, np.where(fresh & held, block // 4, -1))

    @property
    def training(self) -> np.ndarray:
        return self.blocks < 0

    def __getitem__(self, rows: np.ndarray) -> "Split":
        return Split(self.samples[rows], self.blocks[rows])

    def inverted(self) -> "Split":
        """With each stretch of the training rows as a block."""
        starts = self.training & ~np.roll(self.training, 1)
        return Split(self.samples, np.where(self.training, np.cumsum(starts), -1))

    def thinned(self, readings: int) -> "Split":
        """Stretches spread over the whole, with about this many readings in all. Many sensors do not make up for
        seeing little of the motion, so there are at least three."""
        rows, length = max(readings // len(self.samples.sensors), 12 * FEWEST), len(self.samples)
        if rows >= length:
            return self
        stretches = min(rows // (4 * FEWEST), 4 * BLOCKS + 1) | 1  # odd, to be out of step with the blocks
        # Each lies elsewhere in its part, or episodes of one length would all show the same phase of a routine.
        part, place = np.divmod(np.arange(length) * stretches, length)
        return self[abs(place - rows / 2 - (length - rows) * (GOLDEN * part % 1)) < rows / 2]


def without_rests(samples: Samples) -> Samples:
    """Each rest keeps only its two ends, on which the filter settles."""
    return samples[~minimum_filter1d(samples.resting, 2 * WINDOW + 1, mode="nearest")]
