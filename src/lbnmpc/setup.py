from glob import glob

from setuptools import find_packages, setup

setup(
    name="lbnmpc",
    version="0.2.0",
    packages=find_packages(include=["lbnmpc*"]),
    package_data={"lbnmpc": ["launch/*.*", "reports/*.*", "studies/*.*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/lbnmpc"]),
        ("share/lbnmpc", ["package.xml"]),
        ("share/lbnmpc/launch", glob("lbnmpc/launch/*.*")),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "episodes = lbnmpc.episodes.node.simulated:main",
            "operator = lbnmpc.episodes.node.operated:main",
            "lbnmpc = lbnmpc.cli.main:main",
        ]
    },
)
