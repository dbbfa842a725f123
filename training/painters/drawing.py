"""The canvas size and raster primitives. Points are (x, y) in pixels, and angles are in radians."""

import cv2
import numpy as np

CANVAS_SIDE = 1400
CANVAS_SHAPE = (CANVAS_SIDE, CANVAS_SIDE)


def get_pixel(image: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Return the value of `image` at `point`, clamped to the canvas."""
    return image[min(max(int(point[1]), 0), CANVAS_SIDE - 1), min(max(int(point[0]), 0), CANVAS_SIDE - 1)]


def angle_to_vector(angle: float) -> np.ndarray:
    """Return the unit vector (x, y) at `angle` radians."""
    return np.array([np.cos(angle), np.sin(angle)])


def blur_image(image: np.ndarray, sigma: float) -> np.ndarray:
    """Return the float32 Gaussian blur of `image`. A large `sigma` is applied at a lower resolution."""
    image, factor = image.astype(np.float32, copy=False), int(sigma / 3)
    if factor < 2:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    reduced = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(reduced, (0, 0), sigma / factor), image.shape[1::-1])


def warp_image(image: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
    """Return `image` sampled at the HxW offsets, without interpolation, so that labels stay valid."""
    rows, columns = np.indices(CANVAS_SHAPE)
    map_y, map_x = (
        (axis + offset).round().clip(0, CANVAS_SIDE - 1).astype(int)
        for axis, offset in ((rows, dy), (columns, dx))
    )
    return image[map_y, map_x]


def rasterize_polygon(points: np.ndarray) -> np.ndarray:
    """Return the HxW boolean mask of the polygon with the Nx2 vertices `points`."""
    return cv2.fillPoly(np.zeros(CANVAS_SHAPE, np.uint8), [points.round().astype(np.int32)], [1]).view(bool)


def rasterize_ellipse(center: np.ndarray, radii: tuple[float, float]) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 48)
    return rasterize_polygon(center + np.stack([np.cos(angles), np.sin(angles)], 1) * radii)


def find_borders(labels: np.ndarray) -> np.ndarray:
    """Return the HxW mask of the pixels whose label differs from that of the right or lower neighbor."""
    return (np.diff(labels, axis=0, append=labels[-1:]) != 0) | (
        np.diff(labels, axis=1, append=labels[:, -1:]) != 0
    )


def compute_distances(mask: np.ndarray) -> np.ndarray:
    """Return the HxW distance to the nearest pixel of the boolean `mask`."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def compute_contour_vectors(image: np.ndarray, sigma: float) -> np.ndarray:
    """Return the HxWx2 directions of the contours of an HxW `image`, as vectors of the doubled angle.

    Unlike angles, these can be averaged, since opposite directions have the same vector.
    """
    dy, dx = np.gradient(image)
    return blur_image(np.dstack([dy * dy - dx * dx, -2 * dx * dy]), sigma)


def vectors_to_angles(vectors: np.ndarray) -> np.ndarray:
    """Return the HxW angles of the HxWx2 `vectors` of the doubled angle."""
    return np.arctan2(vectors[..., 1], vectors[..., 0]) / 2


def smoothstep(low: float, high: float, values: np.ndarray) -> np.ndarray:
    fraction = ((values - low) / (high - low)).clip(0, 1)
    return fraction * fraction * (3 - 2 * fraction)


def shade_relief(image: np.ndarray, height_map: np.ndarray, gloss: np.ndarray | float = 0) -> np.ndarray:
    """Return the HxWx3 `image` lit from the top left. `height_map` is HxW, in pixels."""
    dy, dx = np.gradient(height_map)
    norm = np.sqrt(1 + dx * dx + dy * dy)
    diffuse = (1 + 0.55 * dx + 0.75 * dy) / norm
    occlusion = np.tanh((blur_image(height_map, 4) - height_map).clip(0) * 0.3)
    specular = ((0.89 + 0.27 * dx + 0.37 * dy) / norm).clip(0) ** 50
    shade = (0.5 + 0.5 * diffuse - 0.3 * occlusion).clip(0.25)[..., None]
    # A higher exponent for weak channels saturates shadows, as interreflection does, instead of graying them.
    return image * shade ** (1.35 - 0.6 * image) + (gloss * specular)[..., None]
