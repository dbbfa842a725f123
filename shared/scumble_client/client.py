"""The HTTP client. Its calls block, so editors make them off the UI thread. Any thread may cancel."""

from __future__ import annotations

import contextlib
import http.client
import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from . import wire
from .errors import Cancelled, InputError, ScumbleError
from .geometry import Bounds
from .hints import Hint, Rating
from .options import Edge, Options
from .picks import Pick, serialize_picks
from .spec import LayerSpec, SelectionSpec
from .version import VERSION
from .wire import Pixels

TIMEOUT_SECONDS = 10.0  # for connecting, and for the requests that upload nothing and run no model


class Layer(NamedTuple):
    pixels: Pixels  # RGBA in the image's depth, cropped to the region
    offset: tuple[int, int]
    notes: list[str]


class StylizeResponse(NamedTuple):
    layer: Layer
    style_size: int  # the value used, also for `style_size="auto"`
    hint: Hint | None
    faces: Sequence[Bounds] = ()  # the protected faces, in the pixels of the uploaded image


class SelectResponse(NamedTuple):
    mask: Pixels  # one u8 channel, covering the whole image
    choices: list[dict[str, Any]]  # the last pick's alternatives, smallest first


@dataclass
class Upload:
    """Raw pixels, or an image file's bytes. A reused instance is sent only if the server lacks it."""

    content: Pixels | bytes = field(repr=False)
    id: str | None = None


def create_job_id() -> str:
    return secrets.token_hex(12)


@dataclass(frozen=True)
class Client:
    url: str
    token: str = field(repr=False)

    def health(self, challenge: str = "", timeout: float = TIMEOUT_SECONDS) -> dict[str, Any]:
        """Return the server's status, with a `proof` if `challenge` is given. The token is not sent."""
        query = urlencode({"challenge": challenge})
        return self._request_json("GET", f"health?{query}", send_token=False, timeout=timeout)

    def check_version(self) -> dict[str, Any]:
        """Return `health()`. Raise `wrong_version` if the server's version is not this client's."""
        health = self.health()
        if not isinstance(health, dict) or "version" not in health:
            raise self._create_not_scumble_error()
        if health["version"] != VERSION:
            raise ScumbleError(
                "wrong_version",
                f"This is scumble {VERSION} but the server is {health['version']}. "
                "Upgrade the older one, and run: scumble install",
            )
        return health

    def styles(self) -> list[dict[str, Any]]:
        return self._request_json("GET", "styles")["styles"]

    def thumbnail(self, style: str) -> bytes:
        """Return the thumbnail of a named style, as the bytes of a PNG file."""
        return self._request("GET", f"styles/{quote(style, safe='')}")[1]

    def download_style(self, style: str) -> bytes:
        """Return the image file of a named style."""
        return self._request("GET", f"styles/{quote(style, safe='')}/file")[1]

    def reduce_style(self, style: Upload) -> bytes:
        """Return a WebP file of `style`, at most 2000 pixels on a side."""
        return self._post_with_uploads("styles/reduce", {}, [("style", style)])[1]

    def progress(self, job: str) -> float | None:
        """Return the fraction done, in [0, 1], or None if the job is not running."""
        try:
            return self._request_json("GET", f"jobs/{quote(job, safe='')}")["progress"]
        except InputError as error:
            if error.code == "unknown_job":
                return None
            raise

    def cancel(self, job: str) -> None:
        """Make the call with this `job` id raise `Cancelled`, even if it has not reached the server yet."""
        self._request("DELETE", f"jobs/{quote(job, safe='')}")

    def stylize(
        self,
        image: Upload,
        style: Upload | str,
        mask: Upload | None = None,
        options: Options | None = None,
        job: str | None = None,
        *,
        edge: Edge | None = None,
        within: tuple[int, int, int, int] | None = None,
        strength_map: Upload | None = None,
        draft: bool = False,
    ) -> Layer:
        """Return the stylized layer. A string `style` is the name of one of the server's styles.

        `within` is (x, y, width, height) if `image` is a crop at x, y of a canvas of that size.
        `strength_map` is a grayscale image of the size of `image` that multiplies the strength per pixel.
        With `draft` the model exits early, and the layer has the same size and layout but less detail.
        """
        spec = LayerSpec(options=options or Options(), selection=SelectionSpec(edge=edge or Edge()))
        return self.run(
            spec, image, style, mask, job, within=within, strength_map=strength_map, draft=draft
        ).layer

    def stylize_with_hint(
        self,
        image: Upload,
        style: Upload | str,
        mask: Upload | None = None,
        options: Options | None = None,
        job: str | None = None,
        *,
        edge: Edge | None = None,
        strength_map: Upload | None = None,
    ) -> tuple[Layer, Hint]:
        spec = LayerSpec(options=options or Options(), selection=SelectionSpec(edge=edge or Edge()))
        response = self.run(spec, image, style, mask, job, hint=True, strength_map=strength_map)
        assert response.hint is not None
        return response.layer, response.hint

    def advise(
        self,
        image: Upload | None,
        styles: Sequence[Upload | str] = (),
        mask: Upload | None = None,
        job: str | None = None,
    ) -> list[Rating]:
        """Rate `styles`, by default all of the server's, best first. An upload is listed under its id."""
        fields = {
            "style": [style for style in styles if isinstance(style, str)],
            "job": job or create_job_id(),
        }
        uploads = [("image", image), ("mask", mask), *(("style", style) for style in styles)]
        return self._parse_json(self._post_with_uploads("advise", fields, uploads)[1])["styles"]

    def run(
        self,
        spec: LayerSpec,
        image: Upload,
        style: Upload | str,
        mask: Upload | None = None,
        job: str | None = None,
        *,
        within: tuple[int, int, int, int] | None = None,
        hint: bool = False,
        strength_map: Upload | None = None,
        draft: bool = False,
        clipped: bool = False,
        face_clicks: Sequence[tuple[float, float]] = (),
    ) -> StylizeResponse:
        """Stylize one region with the options and edge of `spec`.

        The server opens no path, so `style`, `mask` and `strength_map` supply what `spec` only refers to.
        The server grows and feathers `mask`, but does not invert it. With `clipped`, the layer's alpha is not
        multiplied by that of `image`, for a layer that the editor clips to `image`. Each (x, y) of
        `face_clicks`, in the pixels of `image`, removes the detected face that contains it, or adds a face.
        """
        fields = {**asdict(spec.options), **asdict(spec.selection.edge), "hint": hint, "draft": draft}
        fields |= {
            "output": "clipped" if clipped else "layer",
            "format": "raw",
            "job": job or create_job_id(),
        }
        fields |= {"within": ",".join(map(str, within))} if within else {}
        fields |= {"face_click": [f"{x},{y}" for x, y in face_clicks]}
        fields |= {"style": style} if isinstance(style, str) else {}
        uploads = [("image", image), ("mask", mask), ("style", style), ("strength_map", strength_map)]
        headers, body = self._post_with_uploads("stylize", fields, uploads)
        left, top = map(int, headers[wire.OFFSET_HEADER].split(","))
        pixels = Pixels.parse(headers[wire.LAYOUT_HEADER], body)
        return StylizeResponse(
            Layer(pixels, (left, top), json.loads(headers[wire.NOTES_HEADER])),
            int(headers[wire.STYLE_SIZE_HEADER]),
            json.loads(headers[wire.HINT_HEADER]) if hint else None,
            tuple(Bounds(*face) for face in json.loads(headers[wire.FACES_HEADER])),
        )

    def prepare(self, image: Upload, job: str | None = None) -> None:
        """Run the selection model's image encoder now, so that the first `select` is fast."""
        self._post_with_uploads("select/prepare", {"job": job or create_job_id()}, [("image", image)])

    def select(
        self,
        image: Upload,
        picks: Sequence[Pick],
        edge: Edge | None = None,
        *,
        invert: bool = False,
        max_side: int | None = None,
        job: str | None = None,
    ) -> SelectResponse:
        """Return the mask for `picks`. Their coordinates are image pixels, even if `max_side` is smaller."""
        fields = {**asdict(edge or Edge()), "picks": serialize_picks(picks), "invert": json.dumps(invert)}
        fields |= {"max_side": max_side or "full", "format": "raw", "job": job or create_job_id()}
        headers, body = self._post_with_uploads("select", fields, [("image", image)])
        return SelectResponse(
            Pixels.parse(headers[wire.LAYOUT_HEADER], body), json.loads(headers[wire.CHOICES_HEADER])
        )

    def _post_with_uploads(
        self, path: str, fields: Mapping[str, Any], images: Sequence[tuple[str, object]]
    ) -> tuple[http.client.HTTPMessage, bytes]:
        """Post a form with the id of each `Upload` in `images`, whose other values are ignored."""
        uploads = [(name, upload) for name, upload in images if isinstance(upload, Upload)]

        def post_form() -> tuple[http.client.HTTPMessage, bytes]:
            ids = [(f"{name}_id", upload.id or self._send_upload(upload)) for name, upload in uploads]
            body = urlencode([*fields.items(), *ids], doseq=True).encode()
            headers = {"Content-Type": "application/x-www-form-urlencoded"}
            return self._request("POST", path, body, headers, timeout=None)

        try:
            return post_form()
        except InputError as error:
            if error.code != "unknown_upload":
                raise
        for _, upload in uploads:  # the server restarted, or evicted one from its cache
            self._send_upload(upload)
        return post_form()

    def _send_upload(self, upload: Upload) -> str:
        content, headers = upload.content, {"Content-Type": "application/octet-stream"}
        if isinstance(content, Pixels):
            headers[wire.LAYOUT_HEADER], content = content.layout, content.data
        if len(content) > wire.MAX_REQUEST_BYTES:
            raise InputError(*wire.TOO_LARGE)
        response = self._request_json("POST", "uploads", body=content, headers=headers, timeout=None)
        upload.id = response["id"]
        return response["id"]

    def _request_json(self, method: str, path: str, **arguments: Any) -> Any:
        return self._parse_json(self._request(method, path, **arguments)[1])

    def _parse_json(self, body: bytes) -> Any:
        try:
            return json.loads(body)
        except ValueError:
            raise self._create_not_scumble_error() from None

    def _create_not_scumble_error(self) -> ScumbleError:
        return ScumbleError("not_scumble", f"The program at {self.url} is not a scumble server.")

    def _request(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        send_token: bool = True,
        timeout: float | None = TIMEOUT_SECONDS,
    ) -> tuple[http.client.HTTPMessage, bytes]:
        # http.client ignores proxy settings, which could otherwise divert loopback traffic.
        credentials = {"Authorization": f"Bearer {self.token}"} if send_token else {}
        try:
            address = urlsplit(self.url if "//" in self.url else f"http://{self.url}")
            is_https = address.scheme == "https"
            connection_class = http.client.HTTPSConnection if is_https else http.client.HTTPConnection
            connection = connection_class(
                address.netloc, timeout=TIMEOUT_SECONDS if timeout is None else timeout
            )
            try:
                connection.connect()
                connection.sock.settimeout(timeout)
                target = f"{address.path.rstrip('/')}/v1/{path}"
                # A server that rejects a large body closes the connection; its response has the reason.
                with contextlib.suppress(ConnectionError):
                    connection.request(method, target, body, {**(headers or {}), **credentials})
                response = connection.getresponse()
                content = response.read()
            finally:
                connection.close()
        except (OSError, ValueError, http.client.HTTPException) as error:
            message = f"The scumble server at {self.url} does not answer; start it with: scumble serve"
            raise ScumbleError("unreachable", message) from error
        if response.status < 300:
            return response.headers, content
        try:
            error_body = self._parse_json(content)["error"]
            code, message = error_body["code"], error_body["message"]
        except (KeyError, TypeError):
            raise self._create_not_scumble_error() from None
        if code == "cancelled":
            raise Cancelled
        raise (InputError if response.status < 500 else ScumbleError)(code, message)
