"""The page and its requests, for the one browser that knows the token."""

import json
import secrets
import sqlite3
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import cv2
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bclm.errors import InputError
from bclm.review.edits import Outdated
from bclm.review.entries import Entry
from bclm.review.session import Session

MAX_REQUEST_BYTES = 20_000_000
_LOSSLESS = 1_500_000  # pixels; larger images are sent as JPEG
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def make_app(session: Session, token: str, port: int) -> ASGIApp:
    def entry_of(request: Request) -> Entry:
        if entry := session.entries.get(request.path_params["key"]):
            return entry
        raise Outdated("That image is not under review.")

    def pixels(request: Request, _: Any) -> Response:
        image = session.read(entry_of(request))
        kind = "png" if image.shape[0] * image.shape[1] <= _LOSSLESS or max(image.shape) > 65_000 else "jpeg"
        _, content = cv2.imencode(f".{kind}", cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image)
        return Response(content.tobytes(), media_type=f"image/{kind}")

    gets: dict[str, Callable[[Request, Any], Any]] = {
        "overview/{limit:int}": lambda request, _: session.overview(request.path_params["limit"]),
        "images/{key}": lambda request, _: session.view(entry_of(request)),
        "images/{key}/pixels": pixels,
    }
    posts: dict[str, Callable[[Request, Any], Any]] = {
        "images/{key}/preview": lambda request, edit: session.preview(entry_of(request), edit),
        "images/{key}/edit": lambda request, edit: session.apply(entry_of(request), edit),
        "export": lambda *_: session.export(),
        "train": lambda *_: session.train(),
    }
    routes: list[Route | Mount] = [
        Route(f"/api/{path}", _endpoint(handle), methods=[method])
        for method, handlers in (("GET", gets), ("POST", posts))
        for path, handle in handlers.items()
    ]
    routes.append(Mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True)))
    return _guarded(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token, port)


def _endpoint(handle: Callable[[Request, Any], Any]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            result = await run_in_threadpool(handle, request, json.loads(await request.body() or "null"))
        except InputError as error:
            return _json(str(error), 409 if isinstance(error, Outdated) else 400)
        except (LookupError, TypeError, ValueError, RecursionError):
            return _json("The request is malformed.", 400)
        except (OSError, sqlite3.Error) as error:
            return _json(f"It could not be written: {error}", 507)
        return result if isinstance(result, Response) else _json(result, 200)

    return endpoint


def _json(content: Any, status: int) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")  # ASCII, whatever a file is called


def _guarded(app: ASGIApp, token: str, port: int) -> ASGIApp:
    """Other sites can make a browser call this port, and can point their own names at it."""
    hosts = (f"127.0.0.1:{port}", f"localhost:{port}")

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        headers, given = Headers(scope=scope), scope["path"][1:].partition("/")[0]
        host, length = headers.get("host"), headers.get("content-length", "0")

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = app
        if host not in hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            answer = PlainTextResponse("This page answers only itself.", 403)
        elif not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            answer = PlainTextResponse("Use the address that bclm review printed.", 403)
        elif "transfer-encoding" in headers or not length.isdecimal() or int(length) > MAX_REQUEST_BYTES:
            answer = PlainTextResponse("The request is too large.", 413)
        await answer(scope, receive, with_headers)

    return guard
