"""The Python client. These names are public."""

from diva_platform.client.client import Client
from diva_platform.client.connection import ApiError
from diva_platform.client.methods import Method, Output, Run, RunError

__all__ = ["ApiError", "Client", "Method", "Output", "Run", "RunError"]
