from setuptools import find_packages, setup

setup(
    name="gp_learner",
    version="0.2.0",
    packages=find_packages(include=["gp_learner*"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/gp_learner"]),
        ("share/gp_learner", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": ["learner = gp_learner.learner.node:main", "logger = gp_learner.logger.node:main"]
    },
)
