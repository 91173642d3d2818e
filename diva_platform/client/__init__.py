"""The Python client. These names are public."""

from diva_platform.client.books import Book, BookPage, SavedBook, SavedPage
from diva_platform.client.client import Client
from diva_platform.client.connection import ApiError
from diva_platform.client.methods import Method
from diva_platform.client.runs import Output, Run, RunError

__all__ = ["ApiError", "Book", "BookPage", "Client", "Method", "Output", "Run", "RunError", "SavedBook", "SavedPage"]
