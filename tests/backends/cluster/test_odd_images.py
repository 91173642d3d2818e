"""An engine fails at these in ways of its own. The init names the cause."""

import pytest

from tests.backends.programs import code_of
from tests.fixtures.engine import link_to

pytestmark = pytest.mark.rig


@pytest.mark.parametrize("workdir", ["/proc/x", "/loop", "/" + "x" * 300])
def test_a_working_directory_that_cannot_be_made_is_the_image_s_fault(shell, make_image, workdir):
    image = make_image(workdir=workdir, files={"loop": link_to("loop")})
    assert code_of(shell("true", image=image)) == "cannot-start"
