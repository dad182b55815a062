from setuptools import find_packages, setup

setup(
    name="lbnmpc_controller",
    version="0.2.0",
    packages=find_packages(include=["lbnmpc_controller*"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/lbnmpc_controller"]),
        ("share/lbnmpc_controller", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": ["controller = lbnmpc_controller.node.main:main"]},
)
