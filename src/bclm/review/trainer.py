"""Training in the background, while the review goes on."""

import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil

from bclm.errors import InputError
from bclm.formats.annotations import write_annotations
from bclm.formats.record import Record
from bclm.model.file import load
from bclm.model.model import Model
from bclm.training.budget import default_minutes
from bclm.training.data.loading import MIN_PHOTOS


class Trainer:
    """Runs `bclm train` at a low priority. `message` says how the last round went."""

    def __init__(self, path: Path, minutes: float | None, done: Callable[[Model], None]) -> None:
        self.path, self.message = path, ""
        self._minutes, self._done = minutes, done
        self._process: psutil.Popen | None = None
        self._start = self._seconds = 0.0

    @property
    def progress(self) -> float | None:
        """None unless it is training."""
        return min((time.monotonic() - self._start) / self._seconds, 0.99) if self._process else None

    def start(self, records: Sequence[Record], known: int) -> None:
        """`known` is the number of objects from which the model in use has learned."""
        if self._process:
            raise InputError("It is already training.")
        if (photos := len({record.image for record in records})) < MIN_PHOTOS:
            raise InputError(f"Accept at least {MIN_PHOTOS} images first; there are {photos}.")
        if len(records) < known:
            raise InputError(
                f"The model in use learned from {known:,} objects, and only {len(records):,} are accepted here. "
                "Open its labels too, or review without it."
            )
        folder = tempfile.TemporaryDirectory(prefix="bclm-")
        write_annotations(labels := Path(folder.name) / "accepted.json", records)
        minutes = self._minutes or default_minutes(len(records), least=1.5)  # Somebody is waiting.
        command = [sys.executable, "-m", "bclm", "train", str(labels), "-o", str(self.path.absolute())]
        command += ["--minutes", str(minutes), "--recipe", "learned" if find_spec("torch") else "paper"]
        self._start, self._seconds, self.message = time.monotonic(), 60 * minutes, ""
        self._process = psutil.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        with suppress(psutil.Error):
            self._process.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
        threading.Thread(target=self._finish, args=(self._process, folder), daemon=True).start()

    def stop(self) -> None:
        if process := self._process:
            with suppress(psutil.Error):
                process.terminate()

    def _finish(self, process: psutil.Popen, folder: tempfile.TemporaryDirectory[str]) -> None:
        with folder:
            complaints = process.communicate()[1].decode(errors="replace")
        try:
            if process.returncode:
                raise InputError(complaints.rpartition("bclm: ")[2][-500:] or "it was stopped")
            model = load(self.path)
            self._done(model)
            self.message = (
                f"Trained on {model.card['objects']} objects. Held-out error: {model.card['held-out error']}."
            )
        except InputError as error:
            self.message = f"Training failed: {error}"
        finally:
            self._process = None
