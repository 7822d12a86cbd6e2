"""A photo to try the models on."""

from pathlib import Path


def sample_photo() -> Path:
    """The US Navy's public-domain portrait of Grace Hopper, which matplotlib ships."""
    import matplotlib

    return Path(matplotlib.get_data_path()) / "sample_data" / "grace_hopper.jpg"
