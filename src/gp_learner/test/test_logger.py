import lbnmpc
from gp_learner.logger.logger import Logger, pair
from gp_learner.settings import LoggerSettings
from lbnmpc_core.messages import Tick


def test_transitions_never_span_a_reset_a_gap_or_a_repeat(tmp_path):
    logger = Logger(LoggerSettings(bag=str(tmp_path / "bag")))
    ticks = [(1, 0), (1, 1), (1, 1), (1, 2), (1, 4), (1, 5), (2, 6), (2, 7), (2, 0)]
    pairs = [logger.add(Tick(e, k, k / 10, [k], [-k]), 0) for e, k in ticks]
    logger.close()
    assert [(p.episode, p.x, p.u, p.x_next) for p in pairs if p] == [
        (e, [k], [-k - 1], [k + 1]) for e, k in [(1, 0), (1, 1), (1, 4), (2, 6)]
    ]
    assert [episode.x[:, 0].tolist() for episode in lbnmpc.read(logger.path)] == [[0, 1, 2], [4, 5], [6, 7]]


def test_what_was_measured_is_logged_and_not_the_estimate():
    transition = pair(Tick(1, 0, 0.0, [0.1], [], [1.0]), Tick(1, 1, 0.1, [0.2], [5.0], [2.0]))
    assert (transition.x, transition.x_next) == ([1.0], [2.0])
