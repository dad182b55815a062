"""The model file: a zip of `model.json` and `numbers.bin`. It is data only, and opening it imports nothing."""

import io
import itertools
import json
import math
import os
import zipfile
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from lbnmpc_core.arrays import Array
from lbnmpc_core.files import write_atomically
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.terms import Layer, Profile, Term
from lbnmpc_core.model.verdict import Verdict
from lbnmpc_core.plants import SHIPPED, Plant

FORMAT = 1
MAX_BYTES = 128 << 20
_LIMITS = {"model.json": 4 << 20, "numbers.bin": MAX_BYTES}
_files: WeakKeyDictionary[Model, bytes] = WeakKeyDictionary()
"""What each model was read from, which spares a running controller the work of encoding it again."""


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _TermEntry(_Entry):
    """`shapes` are those of the centres, weights and fade, then of each layer's weight, bias and activation."""

    output: int
    profile: Profile
    degree: int
    shapes: list[list[NonNegativeInt]]


class _Probes(_Entry):
    """States and inputs, and where the physics alone takes them."""

    x: list[list[float]]
    u: list[list[float]]
    following: list[list[float]]


class _Header(_Entry):
    format: int
    plant: str
    names: list[str]
    parameters: dict[str, float]
    dt: float
    box: str
    probes: _Probes
    kernel: str
    terms: list[_TermEntry]
    delay: float
    verdict: Verdict | None
    data: dict[str, Any]


def encode(model: Model) -> bytes:
    if model in _files:
        return _files[model]
    arrays = [_arrays(term) for term in model.terms]
    header = _Header(
        format=FORMAT,
        plant=model.plant.name,
        names=list(model.plant.names),
        parameters=model.plant.values,
        probes=_probe(model),
        terms=[
            _TermEntry(output=term.output, profile=term.profile, degree=term.degree, shapes=[[*a.shape] for a in own])
            for term, own in zip(model.terms, arrays, strict=True)
        ],
        **{name: getattr(model, name) for name in ("dt", "box", "kernel", "delay", "verdict", "data")},
    )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        # A bare ZipInfo has a fixed date, so that equal models give equal files.
        archive.writestr(zipfile.ZipInfo("model.json"), header.model_dump_json(indent=1))
        numbers = b"".join(array.astype("<f8").tobytes() for own in arrays for array in own)
        archive.writestr(zipfile.ZipInfo("numbers.bin"), numbers)
    return content.getvalue()


def store(content: bytes, folder: Path) -> Path:
    """Write an encoded model as the next model_N.model of `folder`. No other is overwritten, and none
    is stored twice."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = (folder.resolve() / f"model_{number}.model" for number in itertools.count(1))
    while True:
        path = next(paths)
        if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
            return path
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            write_atomically(path, content)
            return path


def load(path: str | PathLike[str], *, plant: Plant | None = None) -> Model:
    """Read a model. `plant` is needed for a plant of your own; its parameters come from the file."""
    if not Path(path).is_file():
        raise ValueError(f"the model file {path} does not exist, or is not a file")
    try:
        with Path(path).open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise ValueError(f"{path} is not a model file: it has more than {MAX_BYTES >> 20} MiB")
            return _open(file.read(), str(path), plant)
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None


def decode(content: bytes, *, plant: Plant | None = None) -> Model:
    return _open(content, "the model", plant)


def _open(content: bytes, name: str, plant: Plant | None) -> Model:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            header = _header(_member(archive, "model.json"))
            numbers = np.frombuffer(_member(archive, "numbers.bin"), "<f8")
        model = _build(header, numbers, plant)
    except (zipfile.BadZipFile, KeyError, EOFError, RuntimeError, OSError, OverflowError) as error:
        raise ValueError(f"{name} is not a model file, or is damaged: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{name} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    _files[model] = content
    return model


def _arrays(term: Term) -> list[Array]:
    return [term.centres, term.weights, term.fade, *(a for k in term.layers for a in (k.weight, k.bias, k.activation))]


def _probe(model: Model) -> _Probes:
    plant = model.plant
    offsets = np.random.default_rng(0).uniform(0.1, 1, (8, plant.nx + plant.nu)) * np.tile([[1], [-1]], (4, 1))
    x, u = plant.goal + offsets[:, : plant.nx], offsets[:, plant.nx :]
    following = Model(plant, model.dt).step(x, u)
    kept = np.isfinite(following).all(axis=1)
    return _Probes(x=x[kept].tolist(), u=u[kept].tolist(), following=following[kept].tolist())


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    size = archive.getinfo(name).file_size
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is compressed, which that of a model file never is")
    if size > _LIMITS[name]:
        raise ValueError(f"{name} has {size} bytes, and the limit is {_LIMITS[name]}")
    with archive.open(name) as member:
        return member.read(size + 1)


def _header(text: bytes) -> _Header:
    fields = json.loads(text)
    version = fields.get("format") if isinstance(fields, dict) else None
    if version != FORMAT:
        raise ValueError(f"it has format {version}, and this release of lbnmpc reads format {FORMAT}")
    return _Header.model_validate(fields)


def _build(header: _Header, numbers: Array, plant: Plant | None) -> Model:
    plant = plant or SHIPPED.get(header.plant)
    if plant is None:
        raise ValueError(f"its plant '{header.plant}' is not a shipped one: pass yours in as `plant`")
    if (plant.name, list(plant.names)) != (header.plant, header.names):
        raise ValueError(f"it is a model of {header.plant} {header.names}, not of {plant.name} {list(plant.names)}")
    plant, probes = plant(**header.parameters), header.probes
    if probes.x and not np.allclose(Model(plant, header.dt).step(probes.x, probes.u), probes.following, 1e-7, 1e-9):
        raise ValueError(f"the equations of {plant.name} are not those that it was learned with")
    fields = {name: getattr(header, name) for name in ("box", "kernel", "delay", "verdict", "data")}
    return Model(plant, header.dt, terms=_terms(header.terms, numbers), **fields)


def _terms(entries: list[_TermEntry], numbers: Array) -> tuple[Term, ...]:
    sizes = [math.prod(shape) for entry in entries for shape in entry.shapes]
    if sum(sizes) != len(numbers) or any(len(entry.shapes) % 3 or not entry.shapes for entry in entries):
        raise ValueError("its arrays do not match their description")
    pieces = iter(np.split(numbers, np.cumsum(sizes, dtype=int)))
    terms = []
    for entry in entries:
        centres, weights, fade, *rest = (next(pieces).reshape(shape) for shape in entry.shapes)
        layers = tuple(Layer(*rest[i : i + 3]) for i in range(0, len(rest), 3))
        terms.append(Term(entry.output, layers, entry.profile, centres, weights, fade, entry.degree))
    return tuple(terms)
