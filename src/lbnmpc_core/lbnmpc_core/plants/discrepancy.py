"""Where a plant's GPs act: inside its equations, as unknowns, or on a state after each step."""

from typing import NamedTuple

import casadi as ca
import numpy as np

from lbnmpc_core.plants.frames import body_frame, forced_states
from lbnmpc_core.plants.plant import Plant
from lbnmpc_core.plants.singularities import regular
from lbnmpc_core.plants.unknown import MAX_UNKNOWN_INPUTS, MAX_UNKNOWN_SIZE

BODY, LOAD = "body", "load"
"""The names of the unknown that a plant gets if it declares none: in its body frame, or else at its inputs."""
_known: dict[tuple[object, ...], "Discrepancy"] = {}


class Unknown(NamedTuple):
    """Its `values` are places in w, and its `inputs` places in the features, each with a word in `labels`."""

    name: str
    values: range
    inputs: range
    labels: list[str]


class Discrepancy:
    """ẋ = f(x, u, p, w), where w holds the values of all `unknowns`, which are functions of the features φ(x, u, p).

    A GP's output is a state, or nx plus a place in w. `states` are those that may get a GP after the step, and `hidden`
    the entries of z that it must not read, since they depend on where one looks from. `kinematic` is a mask
    of the states on which no force acts.

    Where an input accelerates several joints, so does the friction or cogging of its drive, in the same proportions.
    Such a plant is `loaded`: its unknown is added to the inputs, and held over a step as they are.

    `equations` gives f and its Jacobian by [x, u, p, w], from x, u, p, the scales and w. `features` gives φ and its
    Jacobian by [x, u, p], from the first four.
    """

    def __init__(self, plant: Plant) -> None:
        self._plant, self.unknowns = plant, list[Unknown]()
        (x, u, p), scales = plant.symbols(), ca.SX.sym("scales", len(plant.names))
        self._z, self._w, self._features = ca.vertcat(x, u), ca.SX(0, 1), ca.SX(0, 1)
        f = ca.densify(plant.derivative(x, u, p, self._declare))
        self.declared = bool(self.unknowns)
        forced = forced_states(plant)
        self.states, self.kinematic = [] if self.declared else forced, ~np.isin(np.arange(plant.nx), forced)
        self.hidden = np.flatnonzero(plant.space.attitude).tolist()
        if frame := body_frame(plant, self.states):
            R, first = frame.rotation(x), [plant.names[i] for i in frame.vector if frame.moving]
            inputs = ca.vertcat(*[R.T @ x[frame.vector]] * frame.moving, self._z[frame.own])
            f[frame.vector] += R @ self._declare(BODY, inputs, len(frame.vector))
            self.unknowns[0].labels[: len(first)] = [f"{name} in the body's frame" for name in first]
            self.states = [i for i in self.states if i not in frame.vector]
            self.hidden = [i for i in range(plant.nx) if i not in frame.own]
        self.loaded = not self.unknowns and _coupled(f[plant.space.velocities], u)
        if self.loaded:
            f = ca.densify(plant.derivative(x, u + self._declare(LOAD, self._z, plant.nu), p))
        self.size, self.inputs = self._w.numel(), self._features.numel()
        if self.size > MAX_UNKNOWN_SIZE or self.inputs > MAX_UNKNOWN_INPUTS:
            raise ValueError(
                f"a plant's unknowns may have {MAX_UNKNOWN_SIZE} values and {MAX_UNKNOWN_INPUTS} inputs in all, "
                f"but those of {plant.name} have {self.size} and {self.inputs}"
            )
        by, given = ca.vertcat(x, u, p), [x, u, p, scales]
        outputs = regular(f, self._z, scales, ca.vertcat(by, self._w))
        self.equations = ca.Function("equations", [*given, self._w], list(outputs))
        self.features = ca.Function("features", given, list(regular(self._features, self._z, scales, by)))
        read = ca.which_depends(ca.vertcat(f, self._features, *plant.readings(x, u, p).values()), p, 1, False)
        self.signals = [
            name for name, own in zip(plant.values, read, strict=True) if own and name in plant.signal_names
        ]
        """Those that the equations or the outputs read."""
        self._reached = np.array(ca.DM(outputs[1][:, by.numel() :].sparsity(), 1)).reshape(plant.nx, self.size) != 0
        for own in self.unknowns:
            if not self._reached[:, own.values].any():
                raise ValueError(f"the unknown '{own.name}' of {plant.name} acts on no state")

    @property
    def outputs(self) -> list[int]:
        """Without the loads, which can only stand in for some of the states."""
        return [*self.states, *range(self._plant.nx, self._plant.nx + self.size * (not self.loaded))]

    def unknown_of(self, output: int) -> Unknown:
        return next(own for own in self.unknowns if output - self._plant.nx in own.values)

    def reached(self, output: int) -> list[int]:
        """The states on which this output acts directly."""
        nx = self._plant.nx
        return [output] if output < nx else np.flatnonzero(self._reached[:, output - nx]).tolist()

    def name_of(self, output: int) -> str:
        if output < self._plant.nx:
            return self._plant.names[output]
        own = self.unknown_of(output)
        return own.name + f"[{output - self._plant.nx - own.values.start}]" * (len(own.values) > 1)

    def takes(self, output: int, inputs: int) -> bool:
        """Whether there can be a GP of so many inputs for this output."""
        if output < self._plant.nx:
            return output in self._plant.space.dynamic and inputs == len(self._plant.names)
        return output < self._plant.nx + self.size and inputs == self.inputs

    def _label(self, place: int, entry: ca.SX) -> str:
        read = np.array(self._plant.names)[np.array(ca.which_depends(entry, self._z, 1, False))].tolist()
        return f"input {place}" + f", of {', '.join(read[:3])}{', …' * (len(read) > 3)}" * bool(read)

    def _declare(self, name: str, inputs: ca.SX, size: int) -> ca.SX:
        if name in (own.name for own in self.unknowns):
            raise ValueError(f"{self._plant.name} has two unknowns called '{name}': give each its own name")
        if self.unknowns and ca.depends_on(inputs, self._w):
            raise ValueError(f"the inputs of the unknown '{name}' depend on another unknown, which they must not")
        w, start, first = ca.SX.sym(name, size), self._w.numel(), self._features.numel()
        names = {entry.element_hash(): own for entry, own in zip(self._z.nonzeros(), self._plant.names, strict=True)}
        labels = [
            names.get(entry.element_hash()) or self._label(i, inputs[i]) for i, entry in enumerate(inputs.nonzeros())
        ]
        self.unknowns.append(Unknown(name, range(start, start + size), range(first, first + len(labels)), labels))
        self._w, self._features = ca.vertcat(self._w, w), ca.vertcat(self._features, inputs)
        return w


def _coupled(accelerations: ca.SX, u: ca.SX) -> bool:
    """Whether each input acts on a joint, and one of them on several."""
    joints = np.array(ca.DM(ca.jacobian_sparsity(accelerations, u), 1)).reshape(-1, u.numel()).sum(axis=0)
    return bool(joints.all() and joints.max() > 1)


def discrepancy_of(plant: Plant) -> Discrepancy:
    if plant.form not in _known:
        _known[plant.form] = Discrepancy(plant)
    return _known[plant.form]


def same_equations(plant: Plant, other: Plant) -> bool:
    """Even if they come from two loadings of one file."""

    def written(own: Plant) -> list[object]:
        return [own.signal_names, discrepancy_of(own).equations.serialize(), discrepancy_of(own).features.serialize()]

    return plant.form == other.form or written(plant) == written(other)
