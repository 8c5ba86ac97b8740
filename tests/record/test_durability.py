"""No acknowledged span is lost, whatever happens to the process or the disk."""

import itertools
import os
import resource
import select
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPException
from pathlib import Path
from random import Random

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from .harness import (
    JSON,
    PATIENCE,
    PROTOBUF,
    assert_closed,
    body,
    send,
    stored,
    wait_until,
)
from .test_protocol import call

KILLS, SENDERS = 20, 4


def assert_retryable(response):
    assert (response.status, response.headers["Retry-After"]) == (503, "1")


def test_twenty_kills_under_load_lose_nothing(start, folder):
    rng, batches, acknowledged = Random(1), itertools.count(1, 10), []

    def load(recorder, kind, answered):
        with closing(recorder.connect()) as connection, suppress(OSError, HTTPException):
            for first in batches:
                numbers = range(first, first + 10)
                assert send(connection, body(numbers, kind), kind).status == 200
                acknowledged.extend(numbers)
                answered.release()

    for kill in range(1, KILLS + 1):
        recorder, answered = start("--rotate-size", "2KB"), threading.Semaphore(0)
        with ThreadPoolExecutor(SENDERS) as pool:
            kinds = [PROTOBUF, JSON] * (SENDERS // 2)
            senders = [pool.submit(load, recorder, kind, answered) for kind in kinds]
            try:
                assert all(answered.acquire(timeout=PATIENCE) for _ in range(rng.randint(1, 40)))
            finally:
                recorder.kill()
        for sender in senders:
            sender.result()
        # A kill seldom lands inside a write, so leave what one would.
        for path in sorted(folder.glob("*.gz")):
            if Path(f"{path}.open").exists() and (content := path.read_bytes()):
                path.write_bytes(content + content[: rng.randrange(100)])
        if kill % 10 == 0:
            assert set(acknowledged) <= set(stored(folder)[0])
    # What a kill leaves between making a marker and making its file.
    (folder / "logs-000001.binpb.gz.open").touch()
    start().stop()
    assert_closed(folder)
    numbers, warnings = stored(folder)
    assert set(acknowledged) <= set(numbers) and not warnings


def test_the_folder_can_be_read_while_it_is_written(start, folder):
    recorder, acknowledged, done = start("--rotate-size", "4KB"), [], threading.Event()

    def load():
        with closing(recorder.connect()) as connection:
            for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count(1)):
                assert send(connection, body([number])).status == 200
                acknowledged.append(number)

    with ThreadPoolExecutor(1) as pool:
        sender = pool.submit(load)
        try:
            wait_until(lambda: acknowledged)
            for _ in range(2):
                assert set(acknowledged) <= set(stored(folder)[0])
        finally:
            done.set()
    sender.result()


def test_damage_in_an_open_file_is_set_aside_and_not_destroyed(start, folder):
    recorder = start()
    assert recorder.post(body([1])).status == 200
    recorder.kill()
    (path,) = folder.glob("*.gz")
    whole = path.read_bytes()
    path.write_bytes(whole + bytes(100) + whole)
    numbers, (warning,) = stored(folder)
    assert numbers == [1] and "damaged" in warning
    assert "damaged" in start().said
    assert path.read_bytes() == whole
    assert (folder / f".{path.name}.damaged").read_bytes() == bytes(100) + whole


def fill_and_free(recorder, folder, fill, free):
    """Sends until the disk has been full for a while, and again once it has room."""
    rng, numbers, acknowledged, refused = Random(2), itertools.count(1), [], []

    def post(number, padding):
        response = recorder.post(body([number], padding=padding))
        if response.status == 200:
            acknowledged.append(number)
        else:
            assert_retryable(response)
            refused.append(number)

    def burst():
        paddings = [rng.randbytes(rng.randrange(20_000)) for _ in range(16)]
        with ThreadPoolExecutor(SENDERS) as pool:
            list(pool.map(post, itertools.islice(numbers, 16), paddings))

    for _ in range(2):
        burst()
        fill()
        for _ in range(3):
            burst()
        with pytest.raises(grpc.RpcError) as refusal:
            call(recorder, body([next(numbers)], padding=rng.randbytes(500_000)))
        assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
        details = dict(refusal.value.trailing_metadata())["grpc-status-details-bin"]
        (detail,) = Status.FromString(details).details
        assert detail.Unpack(retry := RetryInfo()) and retry.retry_delay.seconds == 1
        free()
        so_far = len(refused)
        burst()
        assert 0 < so_far == len(refused)
    assert recorder.stop()["refused"] == {"disk": len(refused) + 2}
    assert_closed(folder)
    assert stored(folder) == (sorted(acknowledged), [])


def test_a_limit_on_file_size_loses_nothing(start, folder):
    recorder = start("--json")

    def limit(size):
        limits = (size, resource.RLIM_INFINITY)
        return lambda: resource.prlimit(recorder.process.pid, resource.RLIMIT_FSIZE, limits)

    fill_and_free(recorder, folder, limit(15_000), limit(resource.RLIM_INFINITY))


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs is not permitted")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_loses_nothing(small_disk, start):
    folder, ballast = small_disk / "recording", small_disk / "ballast"

    def fill():
        ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - 50_000))

    fill_and_free(start("--json", folder=folder), folder, fill, ballast.unlink)


@pytest.fixture
def shimmed(start, tmp_path):
    """A recorder whose syncs obey the files `hold` and `fail` in `tmp_path`."""
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    source, shim = Path(__file__).with_name("sync_shim.c"), tmp_path / "shim.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, source], check=True)
    return start("--json", cwd=tmp_path, env={**os.environ, "LD_PRELOAD": str(shim)})


def test_a_failed_sync_is_not_acknowledged(shimmed, folder, tmp_path):
    assert shimmed.post(body([1])).status == 200
    (tmp_path / "fail").touch()
    assert_retryable(shimmed.post(body([2])))
    assert_retryable(shimmed.post(body([3])))
    (tmp_path / "fail").unlink()
    assert shimmed.post(body([4])).status == 200
    assert "Input/output error" in shimmed.stop()["warnings"][0]
    assert stored(folder) == ([1, 4], [])


def test_behind_a_slow_disk_it_refuses_for_now_and_answers_nothing_early(shimmed, folder, tmp_path):
    (tmp_path / "hold").touch()
    # An unknown field of 4 MiB, of which sixteen fill the budget.
    ballast = b"\x7a\x80\x80\x80\x02" + bytes(4 << 20)
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(shimmed.connect())) for _ in range(17)]
        for number, connection in enumerate(connections, 1):
            content = body([number]) + ballast
            connection.request("POST", "/v1/traces", content, {"Content-Type": PROTOBUF})
        early, _, _ = select.select([it.sock for it in connections], [], [], PATIENCE)
        waiting = {n: it for n, it in enumerate(connections, 1) if it.sock not in early}
        for connection in set(connections) - set(waiting.values()):
            assert_retryable(connection.getresponse())
        (tmp_path / "hold").unlink()
        acknowledged = [n for n, it in waiting.items() if it.getresponse().status == 200]
    assert shimmed.post(body([99])).status == 200
    assert shimmed.stop()["refused"].keys() <= {"busy", "stalled"}
    assert early and stored(folder) == ([*acknowledged, 99], [])


def test_files_rotate_by_size_and_by_age(start, folder):
    recorder = start("--rotate-size", "1KB")
    for number in (1, 2, 3):
        assert recorder.post(body([number], padding=Random(3).randbytes(600))).status == 200
    recorder.stop()
    before = {path.name: path.read_bytes() for path in folder.glob("*.gz")}
    assert sorted(before) == ["traces-000001.binpb.gz", "traces-000002.binpb.gz"]
    recorder = start("--rotate-age", "0.05")
    assert recorder.post(body([4])).status == 200
    wait_until(lambda: not list(folder.glob("*.open")))
    assert (folder / "traces-000003.binpb.gz").exists()
    assert all((folder / name).read_bytes() == content for name, content in before.items())


def test_nothing_is_acknowledged_into_a_deleted_file(start, folder):
    recorder = start()
    assert recorder.post(body([1])).status == 200
    next(folder.glob("*.gz")).unlink()
    assert recorder.post(body([2])).status == 200
    assert stored(folder) == ([2], [])
    shutil.rmtree(folder)
    assert_retryable(recorder.post(body([3])))
