"""Takes a release's code out of the git history."""

import subprocess

from tests.support import REPOSITORY, untar

# The packages whose folders have other names, as in setup.cfg.
_PACKAGES = {
    "diva_docker": "docker",
    "diva_evaluators": "evaluators/diva_evaluators",
    "diva_manifests": "method_manifests",
    "diva_methods": "docker/methods/diva_methods",
}


def unpack(commit, tree):
    """Afterwards every package of the release can be imported from `tree`."""
    untar(subprocess.check_output(["git", "archive", commit], cwd=REPOSITORY), tree)
    for package, folder in _PACKAGES.items():
        (tree / package).symlink_to(folder)
