"""Signals on their own clocks, merged into an episode. Measurements stay where they were taken; the rest is held."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lbnmpc_core.arrays import Array, Indices
from lbnmpc_core.delay import mean_input
from lbnmpc_core.episode import Episode


class Series(NamedTuple):
    """Rising times, and a value at each. NaN in an input says that it is not known until the next."""

    t: Array
    values: Array

    @classmethod
    def of(cls, t: Array, values: Array) -> "Series":
        """In the order of time. Of values with the same time, the first stays."""
        if (t[1:] > t[:-1]).all():
            return cls(t, values)
        times, first = np.unique(t, return_index=True)
        return cls(times, values[first])

    @classmethod
    def read(cls, t: Array, values: Array) -> "Series":
        """Of the values that are there."""
        return cls.of(t[there := ~np.isnan(values)], values[there])


def merged(
    states: Sequence[Series],
    inputs: Sequence[Series],
    source: str,
    *,
    outputs: Mapping[str, Series] = {},
    signals: Mapping[str, Series] = {},
) -> Episode:
    """It has a row for each time at which anything was measured, with the mean input until the next."""
    t = np.unique(np.concatenate([own.t for own in (*states, *outputs.values())]))
    return Episode(
        t,
        np.column_stack([_placed(own, t) for own in states]),
        np.column_stack([_mean(own, t) for own in inputs]),
        source,
        outputs={name: _placed(own, t) for name, own in outputs.items()},
        signals={name: _held(own, t) for name, own in signals.items()},
    )


def runs(t: Array, lead: Indices, slack: float = 0.0) -> list[Indices]:
    """The places of each run, among entries in the order in which they were written.

    A run ends where the time of the entries `lead`, which share a clock, goes back by more than `slack`. Other entries
    may be a little out of order, or stand in a block of their own.
    """
    back = np.flatnonzero(np.diff(t[lead]) < -slack)
    cuts = [
        last + 1 + np.diff(t[last : first + 1]).argmin() for last, first in zip(lead[back], lead[back + 1], strict=True)
    ]
    return np.split(np.arange(len(t)), cuts)


def _placed(series: Series, t: Array) -> Array:
    values = np.full(len(t), np.nan)
    values[np.searchsorted(t, series.t)] = series.values
    return values


def _held(series: Series, t: Array) -> Array:
    return np.r_[np.nan, series.values][np.searchsorted(series.t, t, "right")]


def _mean(series: Series, t: Array) -> Array:
    values, changing = _held(series, t), np.searchsorted(series.t, t[1:]) > np.searchsorted(series.t, t[:-1], "right")
    if changing.any():
        known = np.c_[np.nan_to_num(series.values), np.isnan(series.values)]
        means, unknown = mean_input(t, np.r_[series.t, max(t[-1], series.t[-1]) + 1], known).T
        values[:-1] = np.where(changing, np.where(unknown > 1e-9, np.nan, means) + 0 * values[:-1], values[:-1])
    return values
