import numpy as np
import pandas as pd
import pytest

import lbnmpc

ROWS = np.c_[np.arange(30) / 100, np.random.default_rng(0).normal(size=(30, 5)).round(6)]
HEADER = "t,p,theta,v,omega,F"
BODY = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
CLEAN = f"{HEADER}\n{BODY}"


def read(tmp_path, text, **options):
    (tmp_path / "log.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return lbnmpc.read(tmp_path / "log.csv", **options)


def table(episode):
    return np.c_[episode.t, episode.x, episode.u]


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "a byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "other case": CLEAN.replace(HEADER, "Time,P,THETA,V,Omega,f"),
    "units": CLEAN.replace(HEADER, "t [s],p [m],theta (rad),v [m/s],omega [rad/s],F [N]"),
    "a row of units": f"{HEADER}\ns,m,rad,m/s,rad/s,N\n{BODY}",
    "titles and comments": f"Swing-up, second try\n\n# by the lab\n{HEADER}\n# start\n{BODY}",
    "a commented header": f"# {CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "a separator at the end": CLEAN.replace("\n", ",\n"),
    "a repeated row": CLEAN + BODY.splitlines()[-1],
    "newest first": "\n".join([HEADER, *BODY.splitlines()[::-1]]),
    "quotes": "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("name", SAME)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, name):
    (episode,) = read(tmp_path, SAME[name])
    np.testing.assert_allclose(table(episode), ROWS, atol=1e-12)


def test_parquet_with_dates(tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER.split(","))
    frame.assign(t=pd.Timestamp("2026-01-01") + pd.to_timedelta(frame.t, "s")).set_index("t").to_parquet(
        tmp_path / "log.parquet"
    )
    np.testing.assert_allclose(table(lbnmpc.read(tmp_path / "log.parquet")[0]), ROWS, atol=1e-8)


def test_columns_are_named_scaled_and_may_lack_velocities(tmp_path):
    columns = {
        "t": {"name": "ms", "scale": 1e-3},
        "p": "x",
        "theta": {"name": "a", "scale": 2, "sign": -1, "offset": 1},
    }
    (episode,) = read(tmp_path, "a,note,x,ms,F\n1,up,5,0,7\n2,,n/a,10,8\n", columns=columns)
    np.testing.assert_array_equal(
        table(episode), [[0, 5, -1, np.nan, np.nan, 7], [0.01, np.nan, -3, np.nan, np.nan, 8]]
    )


def test_logs_that_follow_each_other_are_episodes(tmp_path):
    assert [len(episode) for episode in read(tmp_path, CLEAN * 2)] == [30, 30]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        (BODY, "no header"),
        (HEADER, "fewer than two rows"),
        (CLEAN.replace("theta", "angle"), "no column for theta among .*'angle'"),
        (CLEAN.replace("omega", "p"), "p could be any"),
        (CLEAN.replace("theta", "theta [deg]"), "in deg"),
        (CLEAN.replace(str(ROWS[3, 2]), "oops"), "line 5, column 'theta': 'oops'"),
        (CLEAN.replace(".", ","), "line 2"),
        (f"{HEADER}\n" + "1,2,3,4,5,6\n" * 9, "stands still"),
        (f"{HEADER}\n0,1,2,3,4,\n1,1,2,3,4,", "'F' holds no values"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (f'{HEADER}\n0,1.5,2,3,4,999\n1,1.5,2,3,4,"1,001"', "'1,001' is not a number"),
    ],
    ids=range(12),
)
def test_what_cannot_be_understood_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


def test_formulas_derive_columns_and_choose_stretches(tmp_path):
    columns = {"F": "2 * f - hypot(p, 'V')**2", "theta": {"name": "max(theta, 0)", "offset": 1}}
    episodes = read(tmp_path, SAME["units"], columns=columns, where="row < 5 or 0.1 <= t < 0.2")
    t, p, theta, v, omega, F = ROWS.T
    expected = np.c_[t, p, theta.clip(0) + 1, v, omega, 2 * F - p**2 - v**2]
    for episode, rows in zip(episodes, [expected[:5], expected[10:20]], strict=True):
        np.testing.assert_allclose(table(episode), rows, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"F": "__import__('os').getpid()"}}, "no formula"),
        ({"columns": {"F": "p^2"}}, "may hold"),
        ({"columns": {"F": "2 * force"}}, "reads 'force'"),
        ({"where": "p > 100"}, "holds in no two rows"),
        ({"where": "p >"}, "no formula"),
    ],
)
def test_a_formula_that_cannot_serve_is_refused(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, CLEAN, **options)
