"""Concurrent valid, invalid, cancelled and disconnected requests, checked against the Python interface."""

import http.client
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urlsplit

import cv2
import numpy as np
import requests

from scumble import Stylizer
from scumble_client import Cancelled, Client, Options, create_job_id

from .benchmarking import create_benchmark_photo, create_ellipse_mask, create_upload

CLIENT_COUNT, CASE_COUNT = 8, 24
KIND_PROBABILITIES = {
    "valid, raw": 0.3,
    "valid, PNG": 0.2,
    "invalid": 0.3,
    "cancelled": 0.1,
    "disconnected": 0.1,
}
MAX_INTERRUPT_DELAY_SECONDS = 0.3
SLOW_OPTIONS = Options(style_size=300, stroke_scale=0.5)  # on `large_image`, slow enough to interrupt


def encode_png(pixels: np.ndarray) -> bytes:
    """Encode HxW or HxWx3 RGB `pixels`."""
    return cv2.imencode(".png", pixels if pixels.ndim == 2 else pixels[..., ::-1])[1].tobytes()


class LoadGenerator:
    """Sends seeded random requests to the server of `client`. The outcomes "wrong" and "5xx" are failures."""

    def __init__(self, client: Client, stylizer: Stylizer) -> None:
        self.client, self.large_image = client, create_upload(create_benchmark_photo(0.5))
        self.cases = []
        for index in range(CASE_COUNT):
            image = create_benchmark_photo(0.01 + index / 2000, index)
            mask = create_ellipse_mask(image, 0.2 + index / 60)
            style = ("ink", "mosaic", "pastel", "swirls")[index % 4]
            options = Options(style_size=64 + index, strength=0.3 + index / 40, stroke_scale=1)
            expected = stylizer.stylize(image, style, mask, **vars(options))
            self.cases.append((image, mask, style, options, expected))
        client.advise(self.large_image, ["ink"])  # uploads the image, which later requests refer to by id

    def run(self, seeds: range) -> Counter[tuple[str, str]]:
        """Send one request for each seed, and return the count of each (kind, outcome)."""
        with ThreadPoolExecutor(CLIENT_COUNT) as executor:
            return Counter(executor.map(self._send_request, seeds))

    def _send_request(self, seed: int) -> tuple[str, str]:
        rng = np.random.default_rng(seed)
        kind = rng.choice(list(KIND_PROBABILITIES), p=list(KIND_PROBABILITIES.values())).item()
        image, mask, style, options, expected = self.cases[rng.integers(CASE_COUNT)]
        files = {"image": encode_png(image), "mask": encode_png(mask)}
        fields = {"style": style, **vars(options)}
        if kind == "valid, raw":
            layer = self.client.stylize(create_upload(image), style, create_upload(mask), options)
            is_correct = (layer.offset, layer.pixels.data) == (expected.offset, expected.layer.tobytes())
            return kind, "correct" if is_correct else "wrong"
        if kind == "cancelled":
            return kind, self._send_and_cancel(rng.uniform(0, MAX_INTERRUPT_DELAY_SECONDS))
        if kind == "disconnected":
            self._send_and_disconnect(rng.uniform(0, MAX_INTERRUPT_DELAY_SECONDS), is_truncated=seed % 2 == 0)
            return kind, "closed"
        if kind == "valid, PNG":
            response = self._post_form(files, fields)
            actual = cv2.imdecode(np.frombuffer(response.content, np.uint8), cv2.IMREAD_COLOR_RGB)
            outcome = "correct" if actual is not None and np.array_equal(actual, expected.image) else "wrong"
        else:
            truncated_png = files["image"][: rng.integers(len(files["image"]) - 20)]
            invalid_requests = [
                (files | {"image": truncated_png}, fields, ""),
                (files | {"mask": rng.bytes(500)}, fields, ""),
                (files | {"mask": encode_png(mask[1:])}, fields, ""),
                (files | {"mask": encode_png(0 * mask)}, fields, ""),
                (files, fields | {"strength": "nan"}, ""),
                (files, fields | {"style": "../none"}, ""),
                (files, fields, "invalid-token"),
            ]
            response = self._post_form(*invalid_requests[rng.integers(len(invalid_requests))])
            outcome = "rejected" if not response.ok and response.json()["error"]["message"] else "wrong"
        return kind, "5xx" if response.status_code >= 500 else outcome

    def _post_form(
        self, files: dict[str, bytes], fields: dict[str, object], token: str = ""
    ) -> requests.Response:
        with requests.Session() as session:
            session.trust_env = False
            headers = {"Authorization": f"Bearer {token or self.client.token}"}
            return session.post(f"{self.client.url}/v1/stylize", fields, files=files, headers=headers)

    def _send_and_cancel(self, delay_seconds: float) -> str:
        job_id = create_job_id()
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(self.client.stylize, self.large_image, "ink", None, SLOW_OPTIONS, job_id)
            time.sleep(delay_seconds)
            self.client.cancel(job_id)
        if isinstance(future.exception(), Cancelled):
            return "stopped"
        return "wrong" if future.exception() else "finished first"

    def _send_and_disconnect(self, delay_seconds: float, is_truncated: bool) -> None:
        """Close the connection during the job or, if `is_truncated`, one byte before the body is complete."""
        body = urlencode({"image_id": self.large_image.id, "style": "ink", **vars(SLOW_OPTIONS)}).encode()
        headers = {
            "Authorization": f"Bearer {self.client.token}",
            "Content-Type": "application/x-www-form-urlencoded",
            "Content-Length": str(len(body) + is_truncated),
        }
        connection = http.client.HTTPConnection(urlsplit(self.client.url).netloc)
        connection.request("POST", "/v1/stylize", body, headers)
        time.sleep(delay_seconds)
        connection.close()
