import pytest

from diva_platform.backends.choices import chosen_backend
from diva_platform.errors import Invalid
from diva_platform.settings import Settings


def test_docker_is_the_default():
    assert chosen_backend(Settings.from_environment({})).name == "docker"


@pytest.mark.parametrize("name", ["apptainer", "slurm", "kubernetes"])
def test_a_backend_is_made_with_no_cluster_and_must_prove_its_sandbox(name, tmp_path):
    backend = chosen_backend(Settings.from_environment({"DIVA_BACKEND": name, "DIVA_HOME": str(tmp_path)}))
    assert (backend.name, backend.needs_proof, backend.is_scheduled) == (name, True, name != "apptainer")


@pytest.mark.parametrize("name", ["dokcer", "process"])
def test_a_wrong_name_is_told_the_choices(name):
    with pytest.raises(Invalid, match=f"DIVA_BACKEND='{name}': choose one of .*docker"):
        chosen_backend(Settings.from_environment({"DIVA_BACKEND": name}))
