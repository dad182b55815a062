"""Whatever is done to a model file, it is refused or gives a model that runs, and takes little memory to find out."""

import io
import json
import os
import tracemalloc
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from damage import anything, damaged, fuzzing
from hypothesis import given
from hypothesis import strategies as st

import lbnmpc
from lbnmpc_core.model.file import decode, load

FILES = [path.read_bytes() for path in sorted((Path(__file__).resolve().parents[3] / "test/data").glob("*.model"))]
CAP = 100e6


@contextmanager
def capped():
    tracemalloc.start()
    try:
        yield
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < CAP


@pytest.fixture(scope="module", autouse=True)
def compiled():
    for content in FILES:
        lbnmpc.Controller(decode(content))


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return json.loads(archive.read("model.json")), np.frombuffer(archive.read("numbers.bin")).copy()


def zipped(text, numbers, compression=zipfile.ZIP_STORED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        archive.writestr("model.json", text)
        archive.writestr("numbers.bin", bytes(numbers))
    return content.getvalue()


def refused_or_safe(content):
    with suppress(ValueError):
        with capped():
            model = decode(content)
        uses = {"confidence": 0.95, "adapt": True} if model.uncertainty else {}
        controller = lbnmpc.Controller(model, horizon=5, max_iterations=1, **uses)
        assert all(abs(controller.step([0, theta, 0, 0]).u[0]) <= 50 for theta in (1, 1.01))


@fuzzing(80)
@given(st.sampled_from(FILES), st.data())
def test_any_value_anywhere_in_the_header(content, data):
    header, numbers = members(content)
    inner = header
    while True:
        key = data.draw(st.sampled_from(list(inner) if isinstance(inner, dict) else range(len(inner))))
        if not (inner[key] and isinstance(inner[key], dict | list) and data.draw(st.integers(0, 5))):
            break
        inner = inner[key]
    inner[key] = data.draw(anything)
    refused_or_safe(zipped(json.dumps(header), numbers))


@fuzzing(25)
@given(st.sampled_from(FILES), st.data())
def test_any_numbers_in_the_arrays(content, data):
    header, numbers = members(content)
    for place, value in data.draw(st.dictionaries(st.integers(0, len(numbers) - 1), st.floats(), max_size=4)).items():
        numbers[place] = value
    refused_or_safe(zipped(json.dumps(header), numbers))


@fuzzing(40)
@given(st.sampled_from(FILES), st.data())
def test_any_damage_to_the_directory_of_the_zip(content, data):
    start = content.index(b"PK\x01\x02")
    refused_or_safe(content[:start] + data.draw(damaged(content[start:])))


def test_what_is_too_large_is_refused_before_it_is_unpacked(tmp_path):
    header, numbers = members(FILES[-1])
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", 1 << 32)
    (tmp_path / "bomb").write_bytes(zipped(json.dumps(header), 120_000_000, zipfile.ZIP_DEFLATED))
    (tmp_path / "long").write_bytes(zipped(json.dumps(header) + " " * 5_000_000, numbers))
    (tmp_path / "deep").write_bytes(zipped("[" * 100_000, numbers))
    for name, entry in {"terms": {}, "names": 0}.items():
        for count in (90_000, 900_000):
            (tmp_path / f"{name}_{count}").write_bytes(zipped(json.dumps(header | {name: [entry] * count}), numbers))
    with zipfile.ZipFile(tmp_path / "many", "w") as archive:
        for k in range(1000):
            archive.writestr(str(k), b"")
    for path in tmp_path.iterdir():
        with capped(), pytest.raises(ValueError, match=path.name):
            load(path)
    with pytest.raises(ValueError, match="many files"):
        load(tmp_path / "many")
