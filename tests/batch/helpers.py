from pathlib import Path

from PIL import Image

from devtools.helpers import create_photo

FAST_FLAGS = ["--style-size", 64, "--stroke-scale", 1]
FAST_OPTIONS = {"style_size": 64, "stroke_scale": 1}
IMAGES = {
    "a.png": create_photo(),
    "Zoë [1].png": create_photo(name="coffee"),
    "sub/a.png": create_photo(120, 90, "chelsea"),
}


def save_image(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def read_files(directory="out"):
    """Return the content of each file under `directory` by relative path, except the manifest's."""
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in Path(directory).rglob("*")
        if path.is_file() and ".scumble-batch" not in path.parts
    }
