"""Parsing a request's form. No text in it is ever used as a path."""

from collections.abc import Iterator
from typing import Any

import pyvips
from flask import Request
from werkzeug.datastructures import FileStorage

from scumble.core.image import Image
from scumble.io.images import load_image, read_header
from scumble_client import create_job_id
from scumble_client.errors import InputError
from scumble_client.options import Option

from .uploads import Uploads
from .waitress_adapter import get_disconnect_check


def create_vips_source(file: FileStorage) -> pyvips.Source:
    file.seek(0)
    return pyvips.Source.new_from_memory(file.read())


class Form:
    """Reading a field removes it, so that unknown fields remain and can be rejected instead of ignored."""

    def __init__(self, request: Request, uploads: Uploads, image_names: tuple[str, ...] = ("image",)) -> None:
        self._files, self._fields, self._uploads = request.files, request.form.copy(), uploads
        if unknown_names := self._files.keys() - set(image_names):
            message = f"Unknown file field {min(unknown_names)!r:.40}; use {', '.join(image_names)}."
            raise InputError("bad_request", message)
        if text_names := self._fields.keys() & {"image", "mask", "strength_map"}:
            raise InputError("bad_request", f"{min(text_names)} must be sent as a file, not as a text field.")
        # Validate headers now, so that an invalid file is rejected without waiting in the queue.
        for name, file in self._files.items(multi=True):
            read_header(create_vips_source(file), name)
        self._upload_ids = {name: self.pop_list(f"{name}_id") for name in image_names}
        self.job_id = self.pop_text("job") or create_job_id()
        self.is_disconnected = get_disconnect_check(request)

    @property
    def remaining_fields(self) -> dict[str, str]:
        return self._fields.to_dict()

    def pop_text(self, name: str) -> str | None:
        return self._fields.pop(name, None)

    def pop_list(self, name: str) -> list[str]:
        return self._fields.poplist(name)

    def pop_option(self, name: str, option: Option, default: str) -> Any:
        return option.parse(name, self._fields.pop(name, default))

    def reject_remaining_fields(self) -> None:
        if self._fields:
            raise InputError("bad_option", f"Unknown option {min(self._fields)!r:.40} for this route.")

    def count_images(self, name: str) -> int:
        return len(self._files.getlist(name)) + len(self._upload_ids[name])

    def load_images(self, name: str) -> Iterator[tuple[str, Image]]:
        """Yield the files in the field `name`, then the uploads in `<name>_id`, with file names or ids."""
        for file in self._files.getlist(name):
            yield file.filename or name, load_image(create_vips_source(file), name)
        for upload_id in self._upload_ids[name]:
            image = self._uploads.get_image(upload_id)
            if image is None:
                message = f"{name}_id {upload_id!r:.66} is not in the server's cache; upload it again."
                raise InputError("unknown_upload", message)
            yield upload_id, image

    def load_optional_image(self, name: str) -> Image | None:
        return next((image for _, image in self.load_images(name)), None)

    def load_required_image(self, name: str) -> Image:
        image = self.load_optional_image(name)
        if image is None:
            raise InputError("bad_request", f"Missing {name}; send the file {name} or the field {name}_id.")
        return image
