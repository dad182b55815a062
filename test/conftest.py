"""How the tests are shared between two processes."""

import pytest

GRAPHS = {
    "test_demo",
    "test_doc_commands",
    "test_install",
    "test_safety",
    "test_simulated_graph",
    "test_tuning_live",
    "test_vehicle",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that start a graph need a core to keep time, so they take turns. Any other file stays together."""
    for item in items if config.pluginmanager.hasplugin("xdist") else []:
        item.add_marker(pytest.mark.xdist_group("graphs" if item.path.stem in GRAPHS else item.path.stem))
