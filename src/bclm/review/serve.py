"""Starting and ending a review: what `bclm review` does."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

import uvicorn

from bclm.errors import InputError
from bclm.files import PathLike, as_paths
from bclm.interrupts import noting_interrupts
from bclm.model.model import Model
from bclm.review.app import make_app
from bclm.review.output import OutputFile
from bclm.review.session import Session


def serve_review(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike,
    model: Model | None = None,
    *,
    format: str | None = None,
    names: Sequence[str] = (),
    minutes: float | None = None,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Serve the page for images or annotations on this machine, until Ctrl-C.

    names: of the landmarks, where neither labels nor a model give them.
    minutes: for each round of training.
    """
    sources = as_paths(inputs)
    if missing := next((source for source in sources if not source.exists() and "*" not in str(source)), None):
        raise InputError(f"{missing}: no such file or folder")
    if len(set(names)) < len(names) or not all(names):
        raise InputError("each landmark needs a name of its own")
    with (
        noting_interrupts(),
        closing(Session(sources, OutputFile(Path(output), format), model, names, minutes)) as session,
    ):
        # The address stays the same, so that an open page finds a restarted server.
        last_port, token = session.store.fact("address") or (0, "")
        with _listening(port, last_port) as listener:
            port, token = listener.getsockname()[1], token or secrets.token_hex(16)
            session.store.set_fact("address", (port, token))
            print(f"Reviewing at {(address := f'http://127.0.0.1:{port}/{token}/')}\nPress Ctrl-C to end.", flush=True)
            if browser:
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
            config = uvicorn.Config(make_app(session, token, port or 0), log_level="error", lifespan="off", ws="none")
            uvicorn.Server(config).run([listener])


def _listening(port: int | None, last_port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", last_port if port is None else port))
    except OSError as error:
        if port is not None:
            raise InputError(f"port {port}: {error.strerror}") from None
        listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Small answers would otherwise wait 40 ms.
    return listener
