from diva_platform.backends.base import Resources
from diva_platform.manifests.model import Limits


def test_resources_are_added_and_capped_each_by_itself():
    assert Resources.of(Limits(cpus=1.5, memory_bytes=10)) + Resources(2, 5) == Resources(3.5, 15)
    assert Resources(1, 20).capped(Resources(2, 10)) == Resources(1, 10)


def test_a_share_is_the_larger_fraction():
    assert Resources(1, 75).share_of(Resources(4, 100)) == 0.75
    assert Resources(8, 75).share_of(Resources(4, 100)) == 2
