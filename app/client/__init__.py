"""Paddock's Python client. It imports nothing of the server: see docs/client.md."""

from app.client import errors, results
from app.client.client import Client
from app.client.errors import PaddockError
from app.client.sessions import Command, Session
from app.client.workspace import Workspace

__all__ = ["Client", "Command", "PaddockError", "Session", "Workspace", "errors", "results"]
