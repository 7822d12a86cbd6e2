"""An Active Appearance Model, fitted by the project-out inverse compositional algorithm (Matthews and Baker, 2004).

Shapes are complex vectors here, so that a similarity is a product and a sum.
"""

import cv2
import numpy as np
from scipy.sparse.linalg import svds
from scipy.spatial import Delaunay

from bclm.experts.features import FEATURES

MAX_TEXTURES = 100
_SIZE = 44  # of the reference mesh, in pixels


def features_of(crop, feature, blur):
    channels = crop[None].astype(np.float32) if feature == "grey" else FEATURES[feature](crop)
    return cv2.GaussianBlur(np.ascontiguousarray(channels.transpose(1, 2, 0)), (0, 0), blur)


class Appearance:
    """The mesh, the shape modes, and the principal textures of one feature at one blur."""

    def __init__(self, crops, shapes, feature, blur):
        self.feature, self.blur = feature, blur
        centred = as_complex(shapes) - as_complex(shapes).mean(axis=1, keepdims=True)
        mean = centred.mean(axis=0)
        self.base = mean * _SIZE / np.ptp(mean.real)
        aligned = centred / (centred @ self.base.conj() / np.vdot(self.base, self.base))[:, None]
        self.modes = np.linalg.svd((aligned - self.base).view(float), full_matrices=False)[2]

        self.mesh = Delaunay(as_points(self.base))
        grid = np.stack(np.meshgrid(*[np.arange(-_SIZE, _SIZE, dtype=float)] * 2), axis=-1)
        self.mask = self.mesh.find_simplex(grid) >= 0
        triangles = self.mesh.find_simplex(grid[self.mask])
        transforms = self.mesh.transform[triangles]
        first_two = np.einsum("pab,pb->pa", transforms[:, :2], grid[self.mask] - transforms[:, 2])
        self.barycentric = np.zeros((len(triangles), len(mean)))
        corners = self.mesh.simplices[triangles]
        np.put_along_axis(self.barycentric, corners, np.c_[first_two, 1 - first_two.sum(axis=1)], axis=1)

        pairs = zip(crops, shapes, strict=True)
        textures = np.array([self.texture(features_of(crop, feature, blur), shape) for crop, shape in pairs])
        self.mean_texture = textures.mean(axis=0)
        _, strengths, directions = svds(textures - self.mean_texture, MAX_TEXTURES, solver="propack", random_state=0)
        self.textures = directions[np.argsort(-strengths)]

    def texture(self, features, points):
        """The features warped piecewise affinely onto the mesh, standardised."""
        at = (self.barycentric @ points).astype(np.float32)[None]
        values = cv2.remap(features, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).ravel()
        return (values - values.mean()) / (values.std() + 1e-6)


class Fitter:
    """Everything that the inverse compositional algorithm can compute beforehand."""

    def __init__(self, appearance, modes, textures):
        self.appearance, base = appearance, appearance.base
        self.modes = appearance.modes[:modes]
        similarity = np.array([base, 1j * base, np.ones_like(base), 1j * np.ones_like(base)]).view(float)
        self.basis = np.linalg.qr(np.r_[similarity, self.modes].T)[0].reshape(len(base), 2, -1)

        mask = appearance.mask
        template = np.full((*mask.shape, len(appearance.mean_texture) // mask.sum()), np.nan)
        template[mask] = appearance.mean_texture.reshape(mask.sum(), -1)
        slopes = np.nan_to_num(np.stack(np.gradient(template, axis=(1, 0)), axis=-1)[mask])  # none at the mesh's rim
        jacobian = np.einsum("pi,iak->pak", appearance.barycentric, self.basis)
        descent = (slopes @ jacobian).reshape(-1, self.basis.shape[-1])
        span = appearance.textures[:textures]
        self.update = np.linalg.pinv(descent - span.T @ (span @ descent)).astype(np.float32)

        # A vertex moves by the mean of the affine maps of its triangles, weighted by their areas.
        corners = appearance.mesh.simplices
        sides = as_points(base)[corners[:, :2]] - as_points(base)[corners[:, 2:]]
        shares = (corners[None] == np.arange(len(base))[:, None, None]).any(axis=-1) * np.abs(np.linalg.det(sides))
        self.shares, self.inverse_sides = shares / shares.sum(axis=1, keepdims=True), np.linalg.inv(sides)

    def fit(self, crop, points, iterations):
        appearance, corners = self.appearance, self.appearance.mesh.simplices
        features = features_of(crop, appearance.feature, appearance.blur)
        for _ in range(iterations):
            step = self.basis @ (self.update @ (appearance.texture(features, points) - appearance.mean_texture))
            maps = self.inverse_sides @ (points[corners[:, :2]] - points[corners[:, 2:]])
            at_vertices = (self.shares @ maps.reshape(-1, 4)).reshape(-1, 2, 2)
            points = self._constrained(points - np.einsum("ia,iab->ib", step, at_vertices))
        return points

    def _constrained(self, points):
        base, shape = self.appearance.base, as_complex(points)
        centre = shape.mean()
        similarity = np.vdot(base, shape - centre) / np.vdot(base, base)
        deformation = self.modes @ ((shape - centre) / similarity - base).view(float) @ self.modes
        return as_points((base + deformation.view(complex)) * similarity + centre)


def as_complex(points):
    return points[..., 0] + 1j * points[..., 1]


def as_points(shape):
    return np.stack([shape.real, shape.imag], axis=-1)
