from setuptools import find_packages, setup

setup(
    name="cartpole_sim",
    version="0.2.0",
    packages=find_packages(include=["cartpole_sim*"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/cartpole_sim"]),
        ("share/cartpole_sim", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "display = cartpole_sim.display.node:main",
            "rig = cartpole_sim.hardware.node:main",
            "simulator = cartpole_sim.simulator.node:main",
        ]
    },
)
