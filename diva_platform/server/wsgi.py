"""The application that gunicorn loads."""

from diva_platform.server.app import create_app
from diva_platform.settings import Settings

app = create_app(Settings.from_environment())
