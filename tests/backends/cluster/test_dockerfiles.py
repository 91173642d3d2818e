"""With no engine, the platform follows the bundled Dockerfiles itself."""

import pytest

from diva_platform.backends.cluster.building import read_dockerfile
from diva_platform.images import bundled


@pytest.mark.parametrize("name", ["evaluators", "methods", "wine", "qemu"])
def test_every_step_of_a_bundled_image_is_known(name):
    text = bundled.sources(name)["Dockerfile"].decode()
    steps, _ = read_dockerfile(text)
    assert [word for word, *_ in steps] == [
        line.split()[0] for line in text.splitlines() if line.startswith(("RUN ", "COPY "))
    ]


def test_a_step_sees_the_variables_above_it():
    steps, env = read_dockerfile('FROM base\nRUN a \\\n && b\nENV X="1 2" Y=3\n\n# why\nRUN c\nCOPY code /opt/code\n')
    assert env == {"X": "1 2", "Y": "3"}
    assert steps == [("RUN", "a  && b", {}), ("RUN", "c", env), ("COPY", "code", "/opt/code")]


@pytest.mark.parametrize("line", ["WORKDIR /app", "USER app", "ENV PATH=/opt:$PATH", "COPY --from=other a b"])
def test_a_step_that_would_be_built_differently_is_refused(line):
    with pytest.raises(ValueError):
        read_dockerfile(line)
