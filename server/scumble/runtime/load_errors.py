"""Distinguishing a damaged model file from a failure of the environment."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scumble_client.errors import InputError, ScumbleError

# torch and safetensors report ENOMEM in the text of their own exception types.
ALLOCATION_FAILURE = re.compile(r"can(no|')t allocate memory|not enough memory|bad_alloc|paging file", re.I)
# An incomplete model directory, and a seek to an offset that was read from a damaged file.
CONTENT_ERRNOS = (None, errno.ENOENT, errno.EINVAL)


def find_environment_failure(error: BaseException | None) -> str | None:
    """Describe the first cause in the exception chain that does not depend on the file's content."""
    if error is None:
        return None
    if isinstance(error, MemoryError) or ALLOCATION_FAILURE.search(str(error)):
        return "there is not enough free memory"
    if isinstance(error, OSError) and error.errno not in CONTENT_ERRNOS:
        return str(error)
    if isinstance(error, ImportError):
        cause = error.__cause__ or error  # transformers wraps the real error in a generic one
        return find_environment_failure(error.__cause__) or f"a library failed to import ({cause})"
    return find_environment_failure(error.__cause__ or error.__context__)


@contextmanager
def translate_load_errors(path: Path, expected_content: str) -> Iterator[None]:
    """Raise `model_unavailable` for a failure of the environment, and `bad_model` for any other."""
    try:
        yield
    except ScumbleError:
        raise
    except Exception as error:  # a damaged file can raise nearly anything
        if cause := find_environment_failure(error):
            raise ScumbleError("model_unavailable", f"Cannot load {path}: {cause}.") from error
        raise InputError("bad_model", f"{path} is damaged or is not {expected_content}.") from error


def check_readable(path: Path) -> None:
    """Raise the real OSError. safetensors reports every failure to open a file as "No such file"."""
    path.open("rb").close()
