"""What a check reports."""

from dataclasses import dataclass

from bclm.formats.record import Record


@dataclass(frozen=True)
class Finding:
    """A fault stops training; anything else is a suspicion.

    landmarks: the indices concerned, from 0.
    surprise: for a suspect landmark, its distance from where the others put it, in standard deviations.
    """

    record: Record
    message: str
    is_fault: bool = False
    landmarks: tuple[int, ...] = ()
    surprise: float = 0.0

    def __str__(self) -> str:
        return f"{self.record.origin}: {self.message}"


def landmark(record: Record, index: int) -> str:
    """By name, or else by its place counted from 1, as digitising programs show it."""
    return f"landmark {record.names[index] if record.names else index + 1}"
