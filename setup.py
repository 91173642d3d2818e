"""Lists the packages, which setup.cfg cannot find by itself in more than one folder."""

from setuptools import find_namespace_packages, find_packages, setup

# The manifests and Dockerfiles keep their place at the top of the repository, and ship as data.
DATA = {"diva_manifests": "method_manifests", "diva_docker": "docker"}

setup(
    package_dir={"diva_evaluators": "evaluators/diva_evaluators", **DATA},
    packages=[
        *find_namespace_packages(include=["diva_platform*"], exclude=["*.__pycache__"]),
        *find_packages("evaluators"),
        *DATA,
    ],
    package_data={"": ["*", "**/*"]},
    exclude_package_data={"": ["*.pyc", ".env"]},
)
