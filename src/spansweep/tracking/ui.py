"""MLflow's UI for a local store."""

import os
import secrets
import socket
from collections.abc import Callable

import uvicorn

from ..errors import InputError
from .links import HOST
from .location import Location
from .mlflow_internals import ui_application
from .token_login import TokenLogin


def serve_ui(location: Location, port: int, announce: Callable[[str], None], *, protected: bool) -> None:
    """Until it is interrupted. `announce` gets the address to open, with the token.

    The server runs in this process, so that the token is in no command line and no environment.
    """
    assert location.artifacts
    try:
        # Before the link is printed, or its token could go to whoever has the port.
        listener = socket.create_server((HOST, port))
    except OSError as error:
        problem = os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on {HOST}:{port}: {problem}; choose another --port") from error
    with listener:
        token = secrets.token_urlsafe(32)
        announce(f"http://{HOST}:{port}/" + f"?token={token}" * protected)
        app = ui_application(location.uri, location.artifacts.as_uri())
        # The access log would hold the token.
        config = uvicorn.Config(
            TokenLogin(app, token, port) if protected else app,
            access_log=False,
            log_level="warning",
            timeout_graceful_shutdown=3,
        )
        uvicorn.Server(config).run([listener])
