"""The HTTP client, and the types shared by the plugins and the server. Python 3.10, standard library only."""

from .client import Client, Layer, SelectResponse, Upload, create_job_id
from .discovery import find_server
from .errors import Cancelled, InputError, ScumbleError
from .options import Edge, Options
from .picks import Pick
from .spec import LayerSpec, SelectionSpec
from .version import VERSION
from .wire import Pixels

__all__ = [
    "VERSION",
    "Cancelled",
    "Client",
    "Edge",
    "InputError",
    "Layer",
    "LayerSpec",
    "Options",
    "Pick",
    "Pixels",
    "ScumbleError",
    "SelectResponse",
    "SelectionSpec",
    "Upload",
    "create_job_id",
    "find_server",
]
