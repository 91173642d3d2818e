"""Who sees what, and who may do what. Every route, page, export and protocol asks here.

An organizer of the whole server (`Viewer.organizer`) sees everything. To others, what is not granted is denied.
"""

# ruff: noqa: F403

from diva_platform.policy.accounts import *
from diva_platform.policy.competitions import *
from diva_platform.policy.datasets import *
from diva_platform.policy.methods import *
from diva_platform.policy.runs import *
from diva_platform.policy.submissions import *
