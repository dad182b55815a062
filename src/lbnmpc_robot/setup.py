from setuptools import find_packages, setup

setup(
    name="lbnmpc_robot",
    version="0.2.0",
    packages=find_packages(include=["lbnmpc_robot*"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/lbnmpc_robot"]),
        ("share/lbnmpc_robot", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": ["bridge = lbnmpc_robot.node:main"]},
)
