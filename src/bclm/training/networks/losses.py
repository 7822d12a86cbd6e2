"""What a landmark's error costs."""

from torch import Tensor

from bclm.training.networks.twin import determinant, inverse, product


def length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 0.01).sqrt()


def surprise(errors: Tensor, covariances: Tensor) -> Tensor:
    """The negative log-density of (..., 2) errors under a Laplace distribution, which forgives bad labels."""
    squared = product(errors[..., None, :], product(inverse(covariances), errors[..., None]))[..., 0, 0]
    return (3 * squared + 1e-3).sqrt() + determinant(covariances).log() / 2
