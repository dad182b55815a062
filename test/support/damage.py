"""Damaged files, for property tests that are quick and the same in every run. LBNMPC_FUZZ=100 makes them longer."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st


def fuzzing(examples):
    count = examples * int(os.environ.get("LBNMPC_FUZZ", 1))
    return settings(max_examples=count, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


@st.composite
def damaged(draw, content, words=(b"\xff" * 4, b"\0" * 4)):
    """`content` with a few stretches overwritten, cut out or put in, and perhaps without its end."""
    result = bytearray(content)
    for _ in range(draw(st.integers(1, 4))):
        start, new = draw(st.integers(0, len(result))), draw(st.binary(max_size=4) | st.sampled_from(words))
        result[start : start + draw(st.sampled_from([len(new), len(new), 0, 1, 9, len(result)]))] = new
    return bytes(result)


ODD = [0, 1, -1, 2**31, 2**64, 10**400, 1e-300, 1e300, "", "1e-3", "0,5", "lqr", "~nobody/a.py", "a\0.py"]
anything = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(ODD) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["p", "F", "l", "name", "a.b"]), inner),
    max_leaves=6,
)
"""A value of JSON or YAML."""
