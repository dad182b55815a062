"""The MuJoCo rig, the bridge, the controller and the logger joined in one process, on the rig's clock."""

import numpy as np

import lbnmpc
from cartpole_sim.bridge.bridge import ARMED, Bridge
from cartpole_sim.bridge.limits import Limits
from cartpole_sim.bridge.settings import BridgeSettings
from cartpole_sim.rig.rig import JOINTS, Rig
from gp_learner.logger.pairing import Pairer
from gp_learner.recordings.stitching import stitch
from lbnmpc.episodes.mujoco import ideal_episode
from lbnmpc.graph.config import SHIPPED, read_sections
from lbnmpc.runner import task_cost


class RigLoop:
    def __init__(self, seed=0, parameters=None, **changes):
        sections = read_sections(SHIPPED / "mujoco.yaml")
        model = sections["model"] | ({"parameters": parameters} if parameters else {})
        self.settings = BridgeSettings.of(model | sections["bridge"] | changes)
        self.seed, self.rig, self.efforts, self.transitions = seed, Rig(seed=seed), [], []
        self._pairer, self._tick = Pairer(), None
        self.bridge = Bridge(self.settings, self._send, self._publish, lambda: self.rig.time)
        self.bridge.episode = 100 * seed  # it seeds the excitation
        self.nominal = lbnmpc.Model(self.bridge.plant, self.settings.step)
        self.bounds = Limits(self.bridge.plant, self.settings).for_controller()
        self.use(self.nominal)
        self.run(0.1)

    def use(self, model):
        self.controller = lbnmpc.Controller(
            model, period=self.settings.period, delay=model.delay, max_iterations=1, **self.bounds
        )
        self.bridge.set_model(model)

    def run(self, seconds, until=lambda: False):
        """The true motion."""
        rows = []
        while len(rows) < seconds / 0.005 and not until():
            self.bridge.on_joint_state(self.rig.time, JOINTS, self.rig.positions, [])
            tick, self._tick = self._tick, None
            if tick and self.bridge.mode == "control" and self.controller:
                if tick.step == 0:
                    self.controller.reset()
                command = self.controller.step(tick.x)
                self.bridge.on_command(tick.episode, tick.step, command.u, command.ok)
            rows.append([self.rig.time, *self.rig.state, self.rig.effort])
            self.rig.advance(5)
            self.bridge.watch()
        t, x, u = np.hsplit(np.reshape(rows, (-1, 6)), [1, 5])
        return lbnmpc.Episode(t[:, 0], x, u)

    def finish(self):
        return self.run(60, lambda: self.bridge.mode not in (*ARMED, "braking"))

    def swing_up(self):
        """From rest: whether it ends balanced and still armed, and its cost over the ideal controller's."""
        self.rig.reset(self.seed)
        self.run(0.3)
        plant, task = self.bridge.plant, self.bridge.plant.task()
        self.bridge.arm()
        episode = self.run(task.duration)
        balanced = self.bridge.mode == "control" and abs(plant.difference(episode.x[-200:], 0)[:, :2]).max() < 0.1
        self.bridge.halt("the episode is over", trip=False)
        self.finish()
        ideal = ideal_episode(task, self.settings.step, self.settings.period, self.seed, **self.bounds)
        return balanced, task_cost(plant, task, episode) / task_cost(plant, task, ideal)

    def excite_and_learn(self):
        self.bridge.arm("exciting")
        self.finish()
        return self.learn()

    def learn(self):
        self.use(lbnmpc.learn(stitch(self.transitions, "rig"), self.nominal))
        return self.controller.model

    def _send(self, effort):
        self.rig.effort = effort[0]
        self.efforts.append(effort[0])

    def _publish(self, tick):
        self._tick = tick
        if pair := self._pairer.add(type(tick)(**vars(tick) | {"x": tick.measured})):
            self.transitions.append(pair)
