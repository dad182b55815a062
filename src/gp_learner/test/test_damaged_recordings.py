"""Whatever is in a file, reading it gives episodes or a ValueError."""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from damage import damaged, fuzzing
from hypothesis import given
from hypothesis import strategies as st

import lbnmpc

FRAME = pd.DataFrame(np.arange(48).reshape(8, 6) / 8, columns=["t", "p", "theta", "v", "omega", "F"])
BAG = next((Path(__file__).resolve().parents[3] / "test/data/format_1_bag").glob("*.mcap")).read_bytes()
WORDS = [b",", b";", b"\n", b"\r", b'"', b"#", b"t", b"inf", b"1e999", b"9" * 30, b"True", b"2027-01-02", b" [s]"]


def read(content, suffix):
    """The rows of all episodes, or None if it is refused."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"a{suffix}").write_bytes(content)
        try:
            episodes = lbnmpc.read(Path(folder, f"a{suffix}"))
        except ValueError as error:
            assert f"a{suffix}: " in str(error)  # noqa: PT017
            return None
    return np.vstack([np.c_[episode.t, episode.x, episode.u] for episode in episodes])


@fuzzing(150)
@given(damaged(FRAME.to_csv(index=False).encode(), WORDS))
def test_a_damaged_table_gives_rows_of_the_plant_or_is_refused(content):
    rows = read(content, ".csv")
    assert rows is None or (rows.shape[1] == 6 and not np.isinf(rows).any())


@fuzzing(40)
@given(damaged(FRAME.to_parquet()))
def test_so_does_damaged_parquet(content):
    rows = read(content, ".parquet")
    assert rows is None or rows.shape[1] == 6


@fuzzing(100)
@given(damaged(BAG))
def test_a_damaged_bag_gives_only_what_was_recorded(content):
    rows, whole = read(content, ".mcap"), read(BAG, ".mcap")
    assert rows is None or np.array_equal(rows[:, :5], whole[: len(rows), :5])


@fuzzing(60)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=15, max_size=15),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("|", "."), (" ", ".")]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([None, "%.17e", "%+.17G"]),
    st.permutations(list(FRAME)),
)
def test_any_numbers_in_any_dialect_come_back(numbers, marks, ending, style, order):
    frame, text = pd.DataFrame(np.c_[range(3), np.reshape(numbers, (3, 5))], columns=list(FRAME)), io.StringIO()
    frame[order].to_csv(text, sep=marks[0], decimal=marks[1], lineterminator=ending, float_format=style, index=False)
    assert read(text.getvalue().encode(), ".csv") == pytest.approx(frame.to_numpy(), rel=1e-13, abs=1e-300)
