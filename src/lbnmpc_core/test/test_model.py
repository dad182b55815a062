import io
import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pendulum import pendulum
from random_models import spectral_model

from lbnmpc_core.delay import History
from lbnmpc_core.model.archive import encode
from lbnmpc_core.model.file import decode, load, store
from lbnmpc_core.model.model import Model
from lbnmpc_core.model.stepper import Stepper
from lbnmpc_core.plants import cartpole, double_pendulum


def samples(plant, count=13):
    return np.hsplit(np.random.default_rng(0).normal(size=(count, len(plant.names))), [plant.nx])


@pytest.mark.parametrize("box", ["grey", "black"])
@pytest.mark.parametrize("plant", [cartpole, double_pendulum(slip=1), pendulum])
def test_jacobians_are_those_of_the_step(plant, box):
    model, (x, u) = replace(spectral_model(plant, 7, size=0.1), box=box), samples(plant)
    z = np.c_[x, u][:, None] + 1e-6 * np.array([1, -1])[:, None, None, None] * np.eye(len(plant.names))
    ahead, behind = model.step(z[..., : plant.nx], z[..., plant.nx :])
    np.testing.assert_allclose(
        np.concatenate(model.jacobians(x, u), axis=2), (ahead - behind).swapaxes(1, 2) / 2e-6, atol=1e-7
    )


def test_a_gp_moves_a_position_by_half_a_step_and_any_other_state_directly():
    x, u = samples(pendulum)
    psi = spectral_model(pendulum, 5, size=1).step(x, u) - Model(pendulum).step(x, u)
    np.testing.assert_allclose(psi[:, 0], psi[:, 1] * pendulum.dt / 2, atol=1e-14)
    assert abs(psi[:, 2]).min() > 0


def test_a_black_box_without_a_gp_coasts():
    np.testing.assert_allclose(Model(cartpole, 0.1, box="black").step([1, 2, 3, 4], [9]), [1.3, 2.4, 3, 4])


def test_a_batch_equals_its_rows():
    model, (x, u) = spectral_model(cartpole, 9), samples(cartpole, 5000)
    assert (model.step(x, u)[4321] == model.step(x[4321], u[4321])).all()
    assert model.step(x[:0], u[:0]).shape == (0, 4)


def test_two_half_steps_make_a_whole_one():
    model, x, u = spectral_model(cartpole, 9, size=0.05), np.array([0, 1, 1, 2.0]), np.array([3.0])
    half, whole = Stepper(model, model.dt / 2), model.step(x, u)
    assert abs(half(half(x, u), u) - whole).max() < 0.1 * abs(Model(cartpole).step(x, u) - whole).max()


def test_history_gives_the_mean_input():
    history = History(np.array([1.0]), step=10)
    history.add(1, np.array([3.0]))
    history.add(2, np.array([5.0]))
    assert [history.mean(*span)[0] for span in [(0, 1), (0, 2), (1.5, 2.5), (4, 5)]] == [1, 2, 4, 5]


def test_a_model_survives_its_file_and_another_process(tmp_path):
    model, (x, u) = replace(spectral_model(cartpole(l=0.8), 9), delay=0.01, data={"episodes": 2}), samples(cartpole)
    model.save(tmp_path / "a.model")
    for copy in load(tmp_path / "a.model"), pickle.loads(pickle.dumps(model)):
        assert (copy.step(x, u) == model.step(x, u)).all()
        assert (copy.plant.values, copy.delay, copy.data, copy.points) == (model.plant.values, 0.01, {"episodes": 2}, 9)
    assert [path.name for path in tmp_path.iterdir()] == ["a.model"]


def test_storing_overwrites_nothing(tmp_path):
    assert [store(content, tmp_path).name for content in (b"a", b"b", b"a")] == [
        "model_1.model",
        "model_2.model",
        "model_1.model",
    ]


def test_a_plant_of_ones_own_is_passed_in_and_checked():
    content = encode(Model(pendulum(m=2)))
    assert decode(content, plant=pendulum).plant.values["m"] == 2
    changed = replace(pendulum, dynamics=lambda x, u, p: [x.omega, x.torque, u.wanted])
    for plant, message in [(None, "pass yours in"), (cartpole, "not of cartpole"), (changed, "equations")]:
        with pytest.raises(ValueError, match=message):
            decode(content, plant=plant)


def rewritten(content, change):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        header = json.loads(old.read("model.json"))
        change(header)
        new.writestr("model.json", json.dumps(header))
        new.writestr("numbers.bin", old.read("numbers.bin"))
    return result.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(format=6), "format 6"),
        (lambda header: header.update(dt=-1), "dt"),
        (lambda header: header.update(delay=-1), "delay"),
        (lambda header: header.update(plant="os.py:system"), "not a shipped one"),
        (lambda header: header["terms"][0].update(output=99), "does not fit"),
        (lambda header: header["terms"][0]["shapes"][0].reverse(), "weights for each centre"),
        (lambda header: header["terms"][0]["shapes"].__setitem__(0, [10**12, 5]), "do not match"),
        (lambda header: header.pop("probes"), "probes"),
    ],
)
def test_an_altered_file_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        decode(rewritten(encode(spectral_model(cartpole, 9)), change))


def test_a_damaged_file_is_refused_or_unharmed():
    content, rng = encode(spectral_model(cartpole, 3)), np.random.default_rng(0)
    refused = 0
    for place in rng.integers(len(content), size=300):
        for damaged in content[:place], content[:place] + rng.bytes(1) + content[place + 1 :]:
            try:
                assert encode(replace(decode(damaged))) == content
            except ValueError:
                refused += 1
    assert refused > 550


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
def test_a_file_of_each_format_still_opens(version):
    folder = Path(__file__).resolve().parents[3] / "test/data"
    model, expected = (
        load(folder / f"format_{version}.model"),
        json.loads((folder / f"format_{version}.json").read_text()),
    )
    np.testing.assert_allclose(model.step(expected["x"], expected["u"]), expected["following"], atol=1e-9)
    if version > 1:
        np.testing.assert_allclose(model.deviation(expected["x"], expected["u"]), expected["deviation"], rtol=1e-6)
