"""Which thread runs a job."""

import threading

from scumble.web.workers import Workers


def test_the_persistent_thread_is_used_when_idle_and_other_threads_exit():
    workers, started, released = Workers(), threading.Event(), threading.Event()

    def block_until_released():
        started.set()
        return released.wait(30)

    persistent_thread = workers.submit(threading.current_thread).result()
    blocking_future = workers.submit(block_until_released)
    assert started.wait(30)
    temporary_thread = workers.submit(threading.current_thread).result(30)
    released.set()
    assert blocking_future.result()
    assert temporary_thread is not persistent_thread
    assert not temporary_thread.is_alive()
    assert {workers.submit(threading.current_thread).result() for _ in range(6)} == {persistent_thread}
