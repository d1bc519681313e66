"""The routes of the server."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from importlib.metadata import version as installed_version
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from ..errors import InputError, RunError
from ..operations.predict import ModelVersion
from . import invocations, open_inference
from .answering import Query
from .batching import Batcher, Overloaded, Reply
from .metrics import Metrics
from .settings import ServerSettings

Endpoint = Callable[[Request], Awaitable[Response]]

# MLflow's names for what went wrong.
_ERROR_CODES = {
    400: "INVALID_PARAMETER_VALUE",
    404: "ENDPOINT_NOT_FOUND",
    500: "INTERNAL_ERROR",
    503: "TEMPORARILY_UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
# nginx's status for a caller that hung up. Only the metrics see it.
_CALLER_LEFT = 499


def create_app(batcher: Batcher, settings: ServerSettings, metrics: Metrics) -> Starlette:
    own = _Endpoints(batcher, settings, metrics)
    routes = [
        Route("/invocations", own.measured("invocations", own.invocations), methods=["POST"]),
        *(Route(path, own.ready) for path in ("/ping", "/health", "/v2/health/ready")),
        Route("/v2/health/live", own.live),
        Route("/metrics", own.metrics),
        Route("/v2", own.server_metadata),
    ]
    for model in ("/v2/models/{name}", "/v2/models/{name}/versions/{version}"):
        routes += [
            Route(model, own.model_metadata),
            Route(f"{model}/ready", own.ready),
            Route(f"{model}/infer", own.measured("open_inference", own.infer), methods=["POST"]),
        ]
    return Starlette(
        routes=routes, exception_handlers={HTTPException: _refusal}, max_body_size=settings.max_body_bytes
    )


class _Endpoints:
    def __init__(self, batcher: Batcher, settings: ServerSettings, metrics: Metrics) -> None:
        self._batcher, self._settings, self._metrics = batcher, settings, metrics

    def measured(self, protocol: str, endpoint: Endpoint) -> Endpoint:
        """Counts and times the endpoint's requests, and gives each failure its status."""

        async def measure(request: Request) -> Response:
            started, status = time.perf_counter(), 500
            try:
                response = await endpoint(request)
                status = response.status_code
                return response
            except HTTPException as error:
                status = error.status_code
                raise
            except (InputError, RunError) as error:
                status = (
                    400 if isinstance(error, InputError) else 503 if isinstance(error, Overloaded) else 500
                )
                raise HTTPException(status, str(error)) from error
            except ClientDisconnect:
                return Response(status_code=(status := _CALLER_LEFT))
            finally:
                self._metrics.requests.labels(protocol, status).inc()
                self._metrics.seconds.labels(protocol).observe(time.perf_counter() - started)

        return measure

    async def invocations(self, request: Request) -> Response:
        body, is_wrapped = await _body(request), True
        size = len(body)
        match request.headers.get("content-type", "").partition(";")[0].strip().lower():
            case invocations.JSON:
                content = invocations.parse_json(body)
                query, is_wrapped = invocations.json_query(content), invocations.is_wrapped(content)
            case invocations.CSV:
                query = await asyncio.to_thread(invocations.csv_query, body)
            case invocations.PARQUET:
                most = self._settings.max_body_bytes
                query, size = await asyncio.to_thread(invocations.parquet_query, body, most)
            case _:
                kinds = f"{invocations.JSON}, {invocations.CSV} or {invocations.PARQUET}"
                raise HTTPException(415, f"the header Content-Type must be {kinds}")
        reply = await self._answer(query, size)
        number = reply.version.number
        model = {"model_name": reply.version.name, "model_version": number and str(number)}
        return _json({"predictions": reply.answers} | model if is_wrapped else reply.answers, reply.version)

    async def infer(self, request: Request) -> Response:
        body = await _body(request)
        _require_named(request, self._batcher.version)
        asked = open_inference.parse_request(body, request.headers.get(open_inference.JSON_LENGTH))
        reply = await self._answer(asked.query, len(body))
        # The version may have changed while the request waited.
        _require_named(request, reply.version)
        content, tensors = open_inference.response(asked, reply)
        if tensors is None:
            return _json(content, reply.version)
        start = json.dumps(content).encode()
        headers = _version_header(reply.version) | {open_inference.JSON_LENGTH: str(len(start))}
        return Response(start + tensors, headers=headers, media_type="application/octet-stream")

    async def live(self, request: Request) -> Response:
        return _json({"live": True})

    async def ready(self, request: Request) -> Response:
        """The store plays no part in this: the server needs it only to change versions."""
        _require_named(request, version := self._batcher.version)
        if not self._batcher.ready_workers:
            raise HTTPException(503, "no worker is ready")
        return _json({"name": version.name, "ready": True}, version)

    async def metrics(self, request: Request) -> Response:
        return Response(generate_latest(self._metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def server_metadata(self, request: Request) -> Response:
        release = installed_version("spansweep")
        return _json({"name": "spansweep", "version": release, "extensions": ["binary_tensor_data"]})

    async def model_metadata(self, request: Request) -> Response:
        _require_named(request, version := self._batcher.version)
        return _json(open_inference.model_metadata(version), version)

    async def _answer(self, query: Query, size: int) -> Reply:
        try:
            async with asyncio.timeout(self._settings.timeout):
                reply = await asyncio.wrap_future(self._batcher.submit(query, size))
        except TimeoutError:
            raise HTTPException(504, f"there was no answer within {self._settings.timeout:g} s") from None
        self._metrics.count(reply.version, reply.answers, entities_given=reply.entities_given)
        return reply


async def _body(request: Request) -> bytes:
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(415, "the body must not be compressed")
    return await request.body()


def _require_named(request: Request, version: ModelVersion) -> None:
    named, number = request.path_params, str(version.number)
    if named.get("name", version.name) != version.name or named.get("version", number) != number:
        served = version.name + (f", version {number}" if version.number else "")
        raise HTTPException(404, f"this server has only the model {served}")


def _version_header(version: ModelVersion | None) -> dict[str, str]:
    return {"Model-Version": str(version.number)} if version and version.number else {}


def _json(content: Any, version: ModelVersion | None = None, status: int = 200) -> Response:
    # Starlette's JSONResponse writes UTF-8, and fails on the half of a surrogate pair that a text may hold.
    return Response(json.dumps(content), status, _version_header(version), "application/json")


async def _refusal(request: Request, error: Any) -> Response:
    status = error.status_code
    if request.url.path.startswith("/v2"):
        response = _json({"error": error.detail}, status=status)
    else:
        code = _ERROR_CODES.get(status, "BAD_REQUEST")
        response = _json({"error_code": code, "message": error.detail}, status=status)
    response.headers.update(error.headers or ({"Retry-After": "1"} if status == 503 else {}))
    return response
