"""Experiments in the simulator."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from cartpole_sim.simulator.simulator import Simulator
from gp_learner.tuning.optimiser import MAX_EXPERIMENTS
from gp_learner.tuning.spaces import ControllerParameters
from lbnmpc.tuning.tuner import Tuner
from lbnmpc_controller.controller import Controller
from lbnmpc_controller.settings import ControllerSettings
from lbnmpc_core.arrays import Array
from lbnmpc_core.loop import ClosedLoop, Trace
from lbnmpc_core.plants import Plant


class SimulatedRig:
    """Runs the task of the `tuner` on `plant` (by default the model's own), with this sensor `noise`."""

    def __init__(self, tuner: Tuner, plant: Plant | None = None, *, noise: ArrayLike = 0.0) -> None:
        self._tuner, self._plant, self._noise = tuner, plant or tuner.model.plant, noise
        if self._plant.names != tuner.model.plant.names:
            raise ValueError(f"the tuner is for {tuner.model.plant.name}, and cannot drive {self._plant.name}")

    def run(self, parameters: ControllerParameters) -> tuple[float | None, str]:
        """The cost with these `parameters`, or None and the safety limit that was passed. Each run has new noise."""
        tuner, design, dt = self._tuner, self._tuner.design, self._tuner.model.dt
        seed = tuner.settings.seed * MAX_EXPERIMENTS + len(tuner.experiments)
        simulator = Simulator(self._plant, dt, noise=self._noise, process_noise=design.process_noise, seed=seed)
        simulator.reset(design.task.start)
        control, watch, trace, breach = self._control(parameters), tuner.guard.watch(), Trace(simulator), ""

        def policy(now: float, x: Array) -> Array:
            nonlocal breach
            reference = design.task.reference(now)
            u = simulator.applied(control(x, reference))
            breach = watch(now, simulator.x, u, reference)
            return u

        ClosedLoop(policy, trace, dt).run(design.task.duration, lambda: breach)
        return (None, breach) if breach else (design.cost(trace.episode), "")

    def keep(self, parameters: ControllerParameters) -> None:
        """Nothing runs between two experiments."""

    def _control(self, parameters: ControllerParameters) -> Callable[[Array, Array], Array]:
        tuner, plant = self._tuner, self._plant
        if tuner.settings.tune == "nmpc":
            settings = ControllerSettings.within(tuner.settings).changed({**parameters, "period": None, "delay": 0.0})
            controller = Controller(tuner.model, **settings.model_dump(exclude_defaults=True))
            return lambda x, reference: controller.step(x, reference).u
        F, bounds = tuner.gain(parameters), tuner.problem.bounds[plant.nx : plant.nx + plant.nu].T
        return lambda x, reference: (tuner.problem.input_reference + F @ plant.difference(x, reference)).clip(*bounds)
