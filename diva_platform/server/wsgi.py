"""The application that gunicorn loads."""

from diva_platform.operations import logs
from diva_platform.server import interpreter
from diva_platform.server.app import create_app
from diva_platform.settings import Settings

settings = Settings.from_environment()
logs.configure(settings)
app = create_app(settings)
interpreter.tune()
