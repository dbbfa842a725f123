import threading
from types import SimpleNamespace

from devtools.helpers import wait_until
from scumble_client.plugin import tasks
from scumble_client.plugin.tasks import ProgressRange, Scheduler, ServerCall, Task

from .fakes import FakeConnection


def test_server_call_runs_on_another_thread_and_reports_progress(monkeypatch):
    monkeypatch.setattr(tasks, "PROGRESS_INTERVAL_SECONDS", 0.001)
    response_ready, call_threads = threading.Event(), []

    def wait_for_response(client, job_id):
        response_ready.wait()
        return threading.current_thread()

    def run_steps():
        yield ProgressRange(0.5, 1)
        call_threads.append((yield ServerCall(wait_for_response)))

    connection = FakeConnection(SimpleNamespace(progress=lambda job_id: 0.5), "", "")
    task = Task(run_steps(), connection, Scheduler(), guard=lambda: None)
    task.advance()
    task.advance()
    wait_until(lambda: task.progress == 0.75)
    assert task.is_waiting
    response_ready.set()
    wait_until(lambda: not task.is_waiting)
    task.advance()
    assert task.is_finished
    assert call_threads[0] is not threading.current_thread()
    assert call_threads[0].daemon
