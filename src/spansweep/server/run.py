"""Start the server, and end it with no request lost."""

import logging
import os
import socket
from contextlib import ExitStack
from functools import partial

import uvicorn

from ..errors import InputError
from ..operations.predict import ModelName
from ..process import handling, stop_signals
from ..tracking.location import Location
from .app import create_app
from .batching import Batcher, Deployment
from .following import Follower
from .metrics import Metrics
from .settings import ServerSettings

# A load balancer keeps an idle connection for about a minute, and loses a request if it is closed first.
_KEEP_ALIVE_SECONDS = 75
# A container may see a hundred cores that it has no quota for, and a few sentences cannot use them.
_MOST_THREADS = 4

_log = logging.getLogger(__name__)


def serve(location: Location, model: str, settings: ServerSettings) -> None:
    """Until a signal ends it. The port accepts connections once the model has loaded."""
    threads = settings.threads or min(_MOST_THREADS, (os.process_cpu_count() or 1) // settings.workers) or 1
    deploy = partial(Deployment, settings=settings, threads=threads)
    name, metrics = ModelName(location, model), Metrics()
    with ExitStack() as stack:
        listener = stack.enter_context(_bound(settings.host, settings.port))
        batcher = Batcher(deploy(name.resolve()), settings, metrics)
        stack.callback(batcher.close)
        if settings.poll and not name.folder:
            stack.enter_context(Follower(name, batcher, deploy, metrics).following(settings.poll))
        config = uvicorn.Config(
            create_app(batcher, settings, metrics),
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=round(settings.timeout) + 1,
        )
        server = uvicorn.Server(config)
        listener.listen(config.backlog)
        host, port = listener.getsockname()[:2]
        _log.info(
            "Serving %s at http://%s:%d.", batcher.version.uri, f"[{host}]" if ":" in host else host, port
        )
        # Once it has finished its requests, uvicorn raises the signal again, which would count as a failure.
        with handling(stop_signals(), server.handle_exit):
            server.run([listener])


def _bound(host: str, port: int) -> socket.socket:
    """A port in use would otherwise show only after the model has loaded."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        # asyncio turns Nagle's algorithm off only if the socket names TCP. With it, an answer takes 40 ms.
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    return listener
