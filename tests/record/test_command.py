"""`record -- COMMAND`: its environment, its input and output, its signals and its status."""

import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from .harness import BINARY, JSON, PATIENCE, body, run, stored

POST = f"""
import os, urllib.request as web
url = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
web.urlopen(web.Request(url, {body([1], JSON)!r}, {{"Content-Type": "{JSON}"}}))
"""


def python(script):
    return "--", sys.executable, "-c", script


@pytest.mark.parametrize(("ending", "status"), [("exit 0", 0), ("exit 7", 7), ("kill -9 $$", 137)])
def test_the_streams_and_the_status_are_the_commands_own(folder, ending, status):
    done = run("record", "-o", folder, "--", "sh", "-c", f"cat; echo err >&2; {ending}", input="in")
    assert (done.returncode, done.stdout) == (status, "in")
    assert "\nerr\n" in done.stderr
    assert "warning: no telemetry was recorded" in done.stderr


def test_a_second_recording_into_one_folder_gets_a_warning(folder):
    first, second = (run("record", "-o", folder, *python(POST)).stderr for _ in range(2))
    assert "already holds a recording" not in first
    assert "already holds a recording" in second


def test_settings_for_another_backend_are_overridden(folder):
    settings = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": "https://example.invalid",
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "https://example.invalid/v1/traces",
        "OTEL_EXPORTER_OTLP_CERTIFICATE": "ca.pem",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
        "OTEL_LOGS_EXPORTER": "none",
        "http_proxy": "http://example.invalid",
        "no_proxy": "internal",
    }
    done = run("record", "-o", folder, "--json", "--", "/usr/bin/env", env=settings)
    listing, brace, rest = done.stdout.partition("{")
    seen = dict(line.split("=", 1) for line in listing.splitlines())
    summary = json.loads(brace + rest)
    assert seen == {
        "OTEL_EXPORTER_OTLP_ENDPOINT": summary["endpoints"][0],
        "OTEL_EXPORTER_OTLP_INSECURE": "true",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc",
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_METRICS_EXPORTER": "otlp",
        "OTEL_LOGS_EXPORTER": "none",
        "http_proxy": "http://example.invalid",
        "no_proxy": "internal,127.0.0.1",
        "NO_PROXY": "internal,127.0.0.1",
    }
    assert summary["command_status"] == 0
    assert "OTEL_LOGS_EXPORTER is none" in summary["warnings"][0]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_goes_to_the_command_whose_last_spans_are_kept(start, folder, how):
    script = f"""
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [{how}])
print("ready", flush=True)
signal.sigwait([{how}])
{POST}"""
    recorder = start(*python(script))
    assert recorder.process.stdout.readline() == "ready\n"
    recorder.stop(how)
    assert "Recorded 1 span," in recorder.said


def test_ctrl_c_reaches_the_command_once(folder):
    script = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])
print("ready", flush=True)
first = signal.sigwaitinfo([signal.SIGINT])
os.kill(os.getppid(), signal.SIGUSR1)
signal.sigwait([signal.SIGUSR1])
exit(40 + (first.si_pid != 0) + (signal.SIGINT in signal.sigpending()))
"""
    terminal, inner = pty.openpty()
    command = [BINARY, "record", "-o", folder, *python(script)]
    with subprocess.Popen(command, preexec_fn=lambda: os.login_tty(inner)) as process:
        os.close(inner)
        with os.fdopen(terminal, "r+b", buffering=0) as screen:
            assert any(b"ready" in line for line in screen)
            screen.write(b"\x03")
            assert process.wait(PATIENCE) == 40


def test_under_nohup_a_hangup_does_not_stop_it(start):
    recorder = start(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    recorder.process.send_signal(signal.SIGHUP)
    assert all(recorder.post(body([number])).status == 200 for number in range(1, 9))


def test_a_process_that_outlives_the_command_is_waited_for(start, folder):
    script = f"import os\nif os.fork(): exit()\ninput()\n{POST}"
    recorder = start("--linger", str(PATIENCE), *python(script), stdin=subprocess.PIPE)
    assert recorder.process.stderr.readline().startswith("waiting")
    print(file=recorder.process.stdin, flush=True)
    recorder.finish()
    assert "warning" not in recorder.said
    assert stored(folder) == ([1], [])


def test_one_that_stays_is_left_with_a_warning(start):
    script = "import os, sys\nos.fork() or sys.stdin.read()"
    recorder = start("--linger", "0.1", *python(script), stdin=subprocess.PIPE)
    recorder.finish()
    assert "still running" in recorder.said
