"""An editor, a server and a scheduler that run on one thread, in simulated time."""

from collections import deque
from concurrent.futures import Future
from types import SimpleNamespace

from scumble_client import Layer, Pixels, SelectResponse
from scumble_client.client import StylizeResponse
from scumble_client.geometry import Bounds
from scumble_client.picks import SIZE_CHOICES
from scumble_client.plugin.controller import DOCUMENT_POLL_SECONDS, PluginController
from scumble_client.plugin.raw_pixels import pad_mask
from scumble_client.plugin.records import Record
from scumble_client.plugin.tasks import Scheduler

TICK_SECONDS = 0.01
MAX_TICK_COUNT = 2000
WIDTH, HEIGHT = 80, 40
PICKED_BOUNDS = Bounds(20, 10, 40, 30)  # of every mask that `FakeClient.select` returns
BEST_STYLE_SIZE = 400


def create_pixels(width, height, channels=4):
    return Pixels(width, height, channels, "u8", b"\xff" * (width * height * channels))


class FakeScheduler(Scheduler):
    """Queues submitted functions until `run_pending`."""

    def __init__(self):
        self.time, self._queue = 1.0, deque()

    def get_time(self):
        return self.time

    def submit(self, function):
        future = Future()
        self._queue.append((function, future))
        return future

    def run_pending(self):
        while self._queue:
            function, future = self._queue.popleft()
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)


class FakeResult:
    def __init__(self, layer_id, new_layer):
        self.name, self.layer_id, self.new_layer, self.revision = new_layer.name, layer_id, new_layer, 0
        pixels, offset, _ = new_layer.layer
        self.bounds = Bounds.from_size(pixels.width, pixels.height, *offset)
        self.record = new_layer.serialize_record(self)

    @property
    def spec(self):
        return Record.from_result(self).spec

    def read_record(self):
        return self.record

    def get_bounds(self):
        return self.bounds

    def compute_checksum(self):
        return str(self.revision)

    def read_coverage(self):
        yield 1.0
        mask = create_pixels(self.bounds.width, self.bounds.height, channels=1)
        return pad_mask(mask, self.bounds[:2], Bounds.from_size(WIDTH, HEIGHT))


class FakeStrengthMap:
    def __init__(self):
        self.name, self.layer_id, self.level, self.is_closed = "map", "map", 255, False

    def is_open(self):
        return not self.is_closed

    def get_signature(self):
        return self.level

    def read(self, bounds, step=1, full_depth=False):
        yield 1.0
        return Pixels(bounds.width, bounds.height, 1, "u8", bytes([self.level]) * bounds.area)


class FakeSource:
    """A document with one ordinary layer, and that layer."""

    def __init__(self, name="photo"):
        self.name, self.canvas, self.document_key = name, Bounds.from_size(WIDTH, HEIGHT), object()
        self.key, self.layer_id, self.active_id = self.document_key, name, name
        self.extent, self.strength_maps, self.history = None, [], ""
        self.is_closed = self.has_no_pixels = False
        self.revision = 0  # increment it to simulate an edit
        self.selection_bounds = self.selection_mask = None
        self.reads = []  # (bounds, full_depth)
        self.added_layers = []  # every `FakeResult`, also those that were replaced

    def get_active_id(self):
        return self.active_id

    def find_source(self, layer_id, below=None):
        return self if layer_id in ("", self.layer_id, self.active_id) else None

    def find_result(self, layer_id):
        return next((result for result in self.added_layers if result.layer_id == layer_id), None)

    def list_strength_maps(self):
        return [item for item in self.strength_maps if item.is_open()]

    def create_strength_map(self):
        self.strength_maps.append(FakeStrengthMap())
        self.active_id = self.strength_maps[-1].layer_id
        return self.strength_maps[-1]

    def read_history(self):
        return self.history

    def is_open(self):
        return not self.is_closed

    def get_signature(self):
        return self.document_key, self.revision, self.selection_bounds

    def get_composite_signature(self):
        return None

    def get_extent(self):
        return Bounds(0, 0, 0, 0) if self.has_no_pixels else self.extent or self.canvas

    def get_selection_bounds(self):
        return self.selection_bounds

    def read(self, bounds, step=1, full_depth=False):
        self.reads.append((bounds, full_depth))
        yield 1.0
        return create_pixels(bounds.width // step, bounds.height // step)

    def read_selection(self, bounds, step=1):
        yield 1.0
        return create_pixels(bounds.width // step, bounds.height // step, channels=1)

    def resize_pixels(self, pixels, width, height):
        is_same_size = (pixels.width, pixels.height) == (width, height)
        return pixels if is_same_size else create_pixels(width, height, pixels.channels)

    def composite_preview(self, preview, replaced):
        yield from ()
        return preview

    def add_layer(self, new_layer):
        yield 0.5
        result = FakeResult(f"result {len(self.added_layers)}", new_layer)
        self.added_layers.append(result)
        self.active_id, self.history = (
            result.layer_id if new_layer.replaced else self.layer_id,
            new_layer.history,
        )

    def set_selection(self, mask):
        self.selection_mask = mask


class FakeClient:
    """Records its requests. `hooks[method]` is called with each request of that method, and may raise."""

    def __init__(self):
        self.requests, self.hooks = [], {}
        self.notes, self.advice, self.faces = [], [], []
        self.ratings = {"impasto": 0.1, "ink": 0.2, "mosaic": 0.3}

    def get_requests(self, method):
        return [request for request in self.requests if request.method == method]

    def fail_with(self, method, error):
        def raise_error(_):
            raise error

        self.hooks[method] = raise_error

    def _record(self, method, **fields):
        request = SimpleNamespace(method=method, **fields)
        self.requests.append(request)
        if method in self.hooks:
            self.hooks[method](request)

    def run(
        self,
        spec,
        image,
        style,
        mask=None,
        job=None,
        *,
        within=None,
        hint=False,
        strength_map=None,
        draft=False,
        clipped=False,
        face_clicks=(),
    ):
        fields = {
            "spec": spec,
            "image": image,
            "style": style,
            "mask": mask,
            "within": within,
            "face_clicks": face_clicks,
        }
        self._record("run", **fields, job=job, hint=hint, strength_map=strength_map, draft=draft)
        layer = Layer(image.content, (0, 0), list(self.notes))
        advice = [entry | {"change": dict(entry["change"])} for entry in self.advice]
        return StylizeResponse(layer, BEST_STYLE_SIZE, {"advice": advice} if hint else None, self.faces)

    def prepare(self, image, job=None):
        self._record("prepare", image=image)

    def select(self, image, picks, *, max_side=None, job=None):
        self._record("select", image=image, picks=picks, max_side=max_side)
        left, top, right, bottom = PICKED_BOUNDS
        row = bytes(left) + b"\xff" * (right - left) + bytes(WIDTH - right)
        data = bytes(top * WIDTH) + row * (bottom - top) + bytes((HEIGHT - bottom) * WIDTH)
        choices = [{"name": name, "chosen": name == "object"} for name in SIZE_CHOICES]
        return SelectResponse(Pixels(WIDTH, HEIGHT, 1, "u8", data), choices)

    def advise(self, image, styles=(), mask=None, job=None):
        self._record("advise", image=image, styles=styles)
        ratings = {"upload": 0.9} if styles else self.ratings
        return [
            {"style": name, "style_size": BEST_STYLE_SIZE, "rating": rating}
            for name, rating in ratings.items()
        ]

    def styles(self):
        self._record("styles")
        return [{"name": name} for name in self.ratings]

    def thumbnail(self, style):
        self._record("thumbnail", style=style)
        return style.encode()

    def download_style(self, style):
        return f"{style} file".encode()

    def reduce_style(self, style):
        return b"reduced"

    def cancel(self, job):
        self._record("cancel", job=job)


class FakeConnection:
    """Every call raises `error` while it is set. A search connects once it is cleared."""

    def __init__(self, client, url, token):
        self._client, self.url, self.token = client, url, token
        self.client, self.status, self.error = None, "", None

    def call(self, function):
        if self.error:
            raise self.error
        self.client = self._client
        return function(self.client)

    def check_health(self, search):
        if search and not self.error:
            self.client = self._client


class FakeEditor:
    def __init__(self, name="krita", **controller_options):
        self.source, self.client, self.scheduler = FakeSource(), FakeClient(), FakeScheduler()
        self.pending_events = []  # run inside `get_active_document`, as Krita 6's event loop does
        self.displayed_previews = []
        self.controller = PluginController(
            name,
            self.get_active_document,
            connect=lambda url, token: FakeConnection(self.client, url, token),
            scheduler=self.scheduler,
            **controller_options,
        )

    def get_active_document(self):
        while self.pending_events:
            self.pending_events.pop()()
        return self.source if self.source.is_open() else None

    def tick(self):
        """Complete the server calls that are pending, and tick the controller once."""
        self.scheduler.run_pending()
        self.scheduler.time += TICK_SECONDS
        self.controller.tick()
        preview = self.controller.previewer.preview
        if preview and not (self.displayed_previews and preview is self.displayed_previews[-1]):
            self.displayed_previews.append(preview)

    def run_until(self, condition):
        for _ in range(MAX_TICK_COUNT):
            if condition():
                return
            self.tick()
        raise AssertionError(f"The condition is still false after {MAX_TICK_COUNT} ticks.")

    def run_until_idle(self):
        self.run_until(lambda: not self.controller.tasks)
        self.scheduler.run_pending()

    def apply_style(self, resolution="ask"):
        """Apply, and return the latest result, if there is one."""
        self.controller.applier.apply(resolution)
        self.run_until_idle()
        return next(reversed(self.source.added_layers), None)

    def activate_layer(self, layer):
        self.source.active_id = layer.layer_id
        self.poll_document()

    def run_until_waiting(self):
        """Stop while a server call is pending."""
        self.run_until(lambda: self.controller.tasks and not self.controller.has_runnable_task)

    def poll_document(self):
        """Advance the clock to the next poll of the document, and finish the tasks that it starts."""
        self.scheduler.time += DOCUMENT_POLL_SECONDS
        self.tick()
        self.run_until_idle()
