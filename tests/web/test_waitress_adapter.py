"""Reading a request's body from either kind of input stream."""

import io
import tempfile

import pytest
from flask import Request

from scumble.web.waitress_adapter import read_body

BODY = bytes(range(256)) * 40


def create_request(stream, content_type="application/octet-stream"):
    environ = {"REQUEST_METHOD": "POST", "CONTENT_TYPE": content_type, "CONTENT_LENGTH": str(len(BODY))}
    return Request(environ | {"wsgi.input": stream})


def test_a_body_in_memory_is_not_copied():
    stream = io.BytesIO()
    stream.write(BODY)
    stream.seek(0)
    body = read_body(create_request(stream))
    assert body == BODY
    assert body is stream.getvalue()


# curl's --data-binary sends the form content type by default.
@pytest.mark.parametrize("content_type", ["application/octet-stream", "application/x-www-form-urlencoded"])
def test_a_body_in_a_file_is_read_up_to_its_content_length(content_type):
    with tempfile.TemporaryFile() as stream:
        stream.write(BODY + b"next request")
        stream.seek(0)
        assert read_body(create_request(stream, content_type)) == BODY
