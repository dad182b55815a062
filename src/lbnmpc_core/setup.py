from setuptools import find_packages, setup

setup(
    name="lbnmpc_core",
    version="0.2.0",
    packages=find_packages(include=["lbnmpc_core*"]),
    package_data={"lbnmpc_core": ["plants/*.urdf"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/lbnmpc_core"]),
        ("share/lbnmpc_core", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
)
