"""What a model file holds: a header that describes the model, and its arrays as one run of numbers."""

import math
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from lbnmpc_core.arrays import Array
from lbnmpc_core.model.description import Description, Each
from lbnmpc_core.model.integration import Integration, probes
from lbnmpc_core.model.physics import shared_numbers, step_program
from lbnmpc_core.model.terms import Layer, Profile, Term
from lbnmpc_core.model.uncertainty import VARIANCE_POINTS, Uncertainty, Variance
from lbnmpc_core.model.verdict import Verdict
from lbnmpc_core.plants import SHIPPED, Plant, find
from lbnmpc_core.plants.discrepancy import discrepancy_of
from lbnmpc_core.plants.plant import MAX_SUBSTEPS
from lbnmpc_core.plants.scales import scales_of

FORMAT = 5
"""Format 4 has no GP of an unknown. Format 3 also has no `hardware`, and one delay. Format 2 also has no `integration`:
it means the plant's `substeps` of RK4, or else 2. Format 1 also has no `uncertainty`."""
_MISMATCH = "its arrays do not match their description"


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _TermEntry(_Entry):
    """`shapes` are those of the centres, weights and fade, then of each layer's weight, bias and activation."""

    output: int
    profile: Profile
    degree: int
    shapes: list[list[NonNegativeInt]]


class _VarianceEntry(_Entry):
    """The terms are followed by the lower triangles of the reduction and the changes, which have these `sizes`."""

    terms: list[_TermEntry] = Field(fail_fast=True)
    sizes: tuple[NonNegativeInt, NonNegativeInt]


class _UncertaintyEntry(_Entry):
    """`shapes` are those of the noise, drift and parameters, which the variances follow."""

    scale: float
    shapes: list[tuple[NonNegativeInt, NonNegativeInt]] = Field(min_length=3, max_length=3)
    variances: list[_VarianceEntry] = Field(fail_fast=True)


class _IntegrationEntry(_Entry):
    method: Literal["rk4", "implicit"]
    substeps: int = Field(ge=1, le=MAX_SUBSTEPS)


class _HardwareEntry(_Entry):
    """JSON has no infinity, so an input that does not saturate has None."""

    lag: Each = 0.0
    dead_zone: Each = 0.0
    saturation: list[float | None] | None = None
    gain: Each = 1.0
    bias: Each = 0.0
    zero: Each = 0.0
    sensor_noise: Each = 0.0


class _Probes(_Entry):
    """States and inputs, and where the physics alone takes them. If the GP acts through `unknowns`, those are their
    features and effects there."""

    x: list[list[float]]
    u: list[list[float]]
    following: list[list[float]]
    unknowns: list[list[float]] = []


class Header(_Entry):
    format: int
    plant: str
    names: list[str]
    parameters: dict[str, float]
    dt: float
    box: str
    integration: _IntegrationEntry | None = None
    probes: _Probes
    kernel: str
    terms: list[_TermEntry] = Field(fail_fast=True)
    delay: Each
    hardware: _HardwareEntry = _HardwareEntry()
    uncertainty: _UncertaintyEntry | None = None
    verdict: Verdict | None
    data: dict[str, Any]


def describe(model: Description) -> tuple[Header, Array]:
    arrays: list[Array] = [np.zeros(0)]

    def shapes(*own: Array) -> list[Any]:
        arrays.extend(array.ravel() for array in own)
        return [array.shape for array in own]

    def term(t: Term) -> _TermEntry:
        layers = (array for k in t.layers for array in (k.weight, k.bias, k.activation))
        described = shapes(t.centres, t.weights, t.fade, *layers)
        return _TermEntry(output=t.output, profile=t.profile, degree=t.degree, shapes=described)

    def variance(v: Variance) -> _VarianceEntry:
        entry = _VarianceEntry(terms=[*map(term, v.terms)], sizes=(len(v.reduction), len(v.changes)))
        arrays.extend(matrix[np.tril_indices(len(matrix))] for matrix in (v.reduction, v.changes))
        return entry

    def uncertainty(u: Uncertainty) -> _UncertaintyEntry:
        described = shapes(u.noise, u.drift, u.parameters)
        return _UncertaintyEntry(scale=u.scale, shapes=described, variances=[*map(variance, u.variances)])

    hardware = {name: getattr(model, name) for name in _HardwareEntry.model_fields}
    hardware["saturation"] = [limit if limit < math.inf else None for limit in model.actuators.saturation.tolist()]
    header = Header(
        format=FORMAT,
        plant=model.plant.name,
        names=list(model.plant.names),
        parameters=model.plant.values,
        integration=_IntegrationEntry(**model.integration._asdict()),
        probes=_probe(model),
        hardware=_HardwareEntry(**hardware),
        terms=[*map(term, model.terms)],
        uncertainty=uncertainty(model.uncertainty) if model.uncertainty else None,
        **{name: getattr(model, name) for name in ("dt", "box", "kernel", "delay", "verdict", "data")},
    )
    return header, np.concatenate(arrays)


def _probe(model: Description) -> _Probes:
    z, nx = probes(model.plant, 8), model.plant.nx
    z = (z + np.r_[model.plant.goal, model.plant.input_reference]) / 2  # far out, rounding may decide the last digits
    following = _physics(Description(model.plant, model.dt, integration=model.integration), z)
    kept = np.isfinite(following).all(axis=1)
    unknowns = _unknowns(model.plant, z[kept]).tolist() if model.inner_terms else []
    return _Probes(
        x=z[kept, :nx].tolist(), u=z[kept, nx:].tolist(), following=following[kept].tolist(), unknowns=unknowns
    )


def _unknowns(plant: Plant, z: Array) -> Array:
    own, rows = discrepancy_of(plant), []
    for x, u in zip(*np.hsplit(z, [plant.nx]), strict=True):
        given = x, u, list(plant.values.values()), 0
        effects = own.equations(*given, np.zeros(own.size))[1].full()[:, len(plant.names) + len(plant.values) :]
        rows.append(np.r_[own.features(*given)[0].full().ravel(), effects.ravel()])
    return np.nan_to_num(rows)


def _physics(model: Description, z: Array) -> Array:
    if z.shape[1] != len(model.plant.names):
        raise ValueError(_MISMATCH)
    return step_program(model)(np.c_[z, model.plant.signal_rows(None, len(z))], shared_numbers(model))[
        :, : model.plant.nx
    ]


def fields_of(header: Header, numbers: Array, plant: Plant | None) -> dict[str, Any]:
    """Those of a `Description`."""
    plant = plant or (find(header.plant) if header.plant in SHIPPED else None)
    if plant is None:
        raise ValueError(f"its plant '{header.plant}' is not a shipped one: pass yours in as `plant`, or `--plant`")
    if (plant.name, list(plant.names)) != (header.plant, header.names):
        raise ValueError(f"it is a model of {header.plant} {header.names}, not of {plant.name} {list(plant.names)}")
    integration = (
        Integration(**dict(header.integration))
        if header.integration
        else Integration("rk4", plant.evaluated(plant.substeps) or 2)
    )
    plant, known = plant(**header.parameters), header.probes
    physics, tolerance = Description(plant, header.dt, integration=integration), 1e-9 * scales_of(plant)[: plant.nx]
    if known.x and not np.allclose(_physics(physics, np.c_[known.x, known.u]), known.following, 1e-7, tolerance):
        raise ValueError(f"the equations of {plant.name} are not those that it was learned with")
    if known.unknowns:
        found = _unknowns(plant, np.c_[known.x, known.u])
        if found.shape != np.shape(known.unknowns) or not np.allclose(found, known.unknowns, 1e-7, 1e-12):
            raise ValueError(f"the unknowns of {plant.name} are not those that it was learned with")
    fields = {name: getattr(header, name) for name in ("dt", "box", "kernel", "delay", "verdict", "data")}
    limits = [math.inf if limit is None else limit for limit in header.hardware.saturation or [None] * plant.nu]
    fields |= dict(header.hardware) | {"saturation": limits}
    reader = _Reader(numbers)
    terms = tuple(map(reader.term, header.terms))
    uncertainty = reader.uncertainty(header.uncertainty) if header.uncertainty else None
    if len(reader.rest):
        raise ValueError(_MISMATCH)
    return fields | {"plant": plant, "integration": integration, "terms": terms, "uncertainty": uncertainty}


class _Reader:
    def __init__(self, numbers: Array) -> None:
        self.rest = numbers

    def array(self, *shape: int) -> Array:
        size = math.prod(shape)
        if size > len(self.rest):
            raise ValueError(_MISMATCH)
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken.reshape(shape)

    def triangle(self, size: int) -> Array:
        if size > VARIANCE_POINTS:
            raise ValueError(f"a GP's variance has at most {VARIANCE_POINTS} points, not {size}")
        matrix = np.zeros((size, size))
        matrix[np.tril_indices(size)] = self.array(size * (size + 1) // 2)
        return matrix

    def term(self, entry: _TermEntry) -> Term:
        if len(entry.shapes) % 3 or not entry.shapes:
            raise ValueError(_MISMATCH)
        centres, weights, fade, *rest = (self.array(*shape) for shape in entry.shapes)
        layers = tuple(Layer(*rest[i : i + 3]) for i in range(0, len(rest), 3))
        return Term(entry.output, layers, entry.profile, centres, weights, fade, entry.degree)

    def uncertainty(self, entry: _UncertaintyEntry) -> Uncertainty:
        noise, drift, parameters = (self.array(*shape) for shape in entry.shapes)
        variances = (Variance(tuple(map(self.term, v.terms)), *map(self.triangle, v.sizes)) for v in entry.variances)
        return Uncertainty(noise, drift, parameters, tuple(variances), entry.scale)
