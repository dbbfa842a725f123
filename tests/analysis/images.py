"""Photos, masks and styles that the analysis tests share."""

import cv2
import numpy as np

from devtools.helpers import create_photo

ASTRONAUT, CAT = create_photo(900, 900), create_photo(900, 900, "chelsea")
HEAD_MASK = np.pad(np.full((420, 420), 255, np.uint8), ((0, 480), (190, 290)))  # of ASTRONAUT
STRIPED_STYLE = np.tile(
    cv2.resize(np.random.default_rng(0).integers(0, 255, (1, 90, 3), np.uint8), (600, 1)), (600, 1, 1)
)
EMPTY_STYLE = cv2.circle(np.full((600, 600, 3), 240, np.uint8), (200, 250), 25, (150, 20, 20), -1)
