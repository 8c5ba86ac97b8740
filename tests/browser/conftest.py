"""Headless Chromium."""

import json
import os
import shutil
import subprocess
import threading

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--log-level=3",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
TIMEOUT_SECONDS = 600


class Tab:
    """One tab of a browser that speaks the DevTools protocol on its standard streams."""

    def __init__(self, browser):
        self.browser = browser
        self.session = {}
        self.events = set()
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.browser.stdin.write(json.dumps(request).encode() + b"\0")
        self.browser.stdin.flush()
        while "id" not in (reply := self.receive()):
            pass
        assert "result" in reply, reply
        return reply["result"]

    def receive(self):
        data = bytearray()
        while (byte := self.browser.stdout.read(1)) != b"\0":
            assert byte, "chromium stopped or timed out"
            data += byte
        message = json.loads(data)
        self.events.add(message.get("method"))
        return message

    def open(self, path, width, scheme="light"):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        preference = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setDeviceMetricsOverride", **screen)
        self.call("Emulation.setEmulatedMedia", features=[preference])
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while "Page.loadEventFired" not in self.events:
            self.receive()

    def evaluate(self, script):
        """Through the protocol, since the page's own policy allows no script."""
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        return reply["result"]["value"]


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if CHROMIUM is None:
        pytest.skip("chromium is not on PATH")
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    # Chromium reads the protocol from descriptor 3 and writes it to 4.
    shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh"]
    with subprocess.Popen(
        shell + command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as browser:
        watchdog = threading.Timer(TIMEOUT_SECONDS, browser.kill)
        watchdog.start()
        try:
            yield Tab(browser)
        finally:
            browser.terminate()
            browser.wait()
            watchdog.cancel()
