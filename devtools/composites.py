"""Images with ground-truth alpha: one photo composited over another through a synthetic shape."""

import cv2
import numpy as np
from skimage import data

SHAPES = ("horse", "fur", "twigs")


def draw_alpha(shape: str, width: int, height: int, seed: int = 0) -> np.ndarray:
    """Return the antialiased HxW uint8 alpha of `shape`, which is one of `SHAPES`."""
    rng, side = np.random.default_rng(seed), min(width, height)
    alpha, center = np.zeros((height, width), np.uint8), np.array([width, height]) / 2

    def draw_line(start: np.ndarray, angle: float, length: float, thickness: float) -> np.ndarray:
        """Return the line's end point. `length` and `thickness` are fractions of `side`."""
        end = start + length * side * np.array([np.cos(angle), np.sin(angle)])
        points = [point.round().astype(int).tolist() for point in (start, end)]
        cv2.line(alpha, points[0], points[1], 255, max(round(thickness * side), 1), cv2.LINE_AA)
        return end

    def draw_branch(start: np.ndarray, angle: float, length: float, thickness: float) -> None:
        end = draw_line(start, angle, length, thickness)
        for angle_offset in (-0.5, 0.5) if thickness > 0.004 else ():
            draw_branch(end, angle + angle_offset + rng.normal(0, 0.15), length * 0.72, thickness * 0.55)

    if shape == "horse":
        silhouette = (~data.horse()).view(np.uint8)
        contours, _ = cv2.findContours(silhouette, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        points = cv2.approxPolyDP(max(contours, key=len), 0.8, closed=True)[:, 0]
        polygon = ((points - (200, 164)) * side / 460 + center).astype(np.int32)
        cv2.fillPoly(alpha, [polygon], 255, cv2.LINE_AA)
    elif shape == "fur":
        draw_line(center, 0, 0, 0.6)
        for angle in rng.uniform(0, 2 * np.pi, 2500):
            start = center + 0.295 * side * np.array([np.cos(angle), np.sin(angle)])
            hair_angle = angle + 0.5 * np.sin(9 * angle) + rng.normal(0, 0.2)
            draw_line(start, hair_angle, rng.uniform(0.005, 0.03), 0.0007)
    else:
        draw_branch(center + np.array([0, 0.4 * side]), -np.pi / 2, 0.24, 0.07)
    return alpha


def enlarge_with_grain(photo: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize an HxWx3 uint8 `photo`, and add fixed noise so that it has detail at full size."""
    grain = np.random.default_rng(0).integers(0, 8, (height, width, 1), np.uint8).repeat(3, 2)
    return cv2.add(cv2.resize(photo, (width, height), interpolation=cv2.INTER_CUBIC), grain)


def composite_photos(foreground: np.ndarray, background: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Resize both uint8 photos to the HxW uint8 `alpha`, and return their HxWx3 blend."""
    height, width = alpha.shape
    weight = alpha.astype(np.float32) / 255
    foreground, background = (enlarge_with_grain(photo, width, height) for photo in (foreground, background))
    return cv2.blendLinear(foreground, background, weight, 1 - weight)
