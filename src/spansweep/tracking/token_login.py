"""A token in front of a web application on loopback, which every account on the machine can connect to."""

import secrets

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_LOGIN = """<!doctype html><html lang="en"><meta charset="utf-8"><title>spansweep ui</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<body style="font: 16px/1.5 system-ui, sans-serif; max-width: 36em; margin: 15vh auto; padding: 0 1em">
{}<p>Open the link that <code>spansweep ui</code> printed, or paste its token here.
<form><label>Token <input name="token" type="password" autofocus></label> <button>Open</button></form>
"""
# The page replaces itself, which keeps the fragment and takes the token out of the address and of the
# browser's history. On loopback, MLflow would open an assistant over a quarter of its first page.
_ENTER = """<!doctype html><title>spansweep ui</title><script>
try { localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true"); } catch {}
location.replace("/" + location.hash);
</script>"""
_PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}


class TokenLogin:
    """A browser trades `?token=` for a cookie. Other clients send the token as `Authorization: Bearer`."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        # A browser has one set of cookies for all of a host's ports.
        self._cookie = f"spansweep-ui-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        await answer(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> ASGIApp:
        is_http = request.scope["type"] == "http"
        if is_http and self._is_token(request.query_params.get("token", "")):
            return self._enter()
        if self._is_signed_in(request) or (is_http and request.scope["path"] == "/health"):
            return self._app
        wrong = "<p><b>That token is wrong.</b> Each start has a new one." * ("token" in request.query_params)
        return HTMLResponse(_LOGIN.format(wrong), 401, _PRIVATE) if is_http else WebSocketClose()

    def _enter(self) -> Response:
        response = HTMLResponse(_ENTER, headers=_PRIVATE)
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
        return response

    def _is_signed_in(self, request: HTTPConnection) -> bool:
        if self._is_token(request.headers.get("authorization", "").removeprefix("Bearer ")):
            return True
        # The cookie also comes with what a page on another port asks for, and MLflow trusts such pages.
        own = f"//{request.headers.get('host')}"
        is_own_page = request.headers.get("origin", own).endswith(own)
        return is_own_page and self._is_token(request.cookies.get(self._cookie, ""))

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self._token.encode())
