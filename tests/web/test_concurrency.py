"""Many clients of one server."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from devtools.benchmarking import create_upload
from devtools.helpers import wait_until
from devtools.load_generator import LoadGenerator

from .helpers import CONTENT, FILES, MASK, STYLE, decode_png


def test_concurrent_requests_each_match_the_python_api(send_request, stylizer):
    def request_image(strength):
        return decode_png(send_request("POST", "stylize", files=FILES, data={"strength": strength}).content)

    strengths = [0.2, 0.4, 0.6, 0.8, 1]
    with ThreadPoolExecutor(5) as pool:
        images = list(pool.map(request_image, strengths))
    for strength, image in zip(strengths, images, strict=True):
        assert np.array_equal(image, stylizer.stylize(CONTENT, STYLE, MASK, strength=strength).image)


def test_eight_concurrent_clients_get_no_wrong_response(client, stylizer):
    outcomes = LoadGenerator(client, stylizer).run(range(80))
    assert len({kind for kind, _ in outcomes}) == 5
    assert not {"wrong", "5xx"} & {outcome for _, outcome in outcomes}
    wait_until(lambda: client.health()["jobs"] == 0)
    assert client.stylize(create_upload(CONTENT), "ink").pixels.width == 200
