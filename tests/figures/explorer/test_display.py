"""The explorer as a subprocess, with an X display and without one."""

import os
import shutil
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
COMMAND = [sys.executable, "-m", "dynsys_cli", "explore", "cusp", "--vary", "mu=-2:2"]


def build_environment(**overrides):
    excluded_names = ("DISPLAY", "WAYLAND_DISPLAY", "MPLBACKEND")
    inherited = {name: value for name, value in os.environ.items() if name not in excluded_names}
    return inherited | {"PYTHONPATH": str(ROOT)} | overrides


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_missing_display_exits_with_error_message():
    result = subprocess.run(COMMAND, env=build_environment(), capture_output=True, text=True)
    assert result.returncode == 2 and "no display" in result.stderr and "Traceback" not in result.stderr


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool") and find_spec("_tkinter")):
        pytest.skip("needs Xvfb, xdotool and Tk")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp"]
    with subprocess.Popen([*command, "-noreset", "-dpi", "96"], stdout=subprocess.PIPE, text=True) as server:
        yield ":" + server.stdout.readline().strip()
        server.terminate()


@pytest.mark.slow
def test_clicks_in_tk_window_appear_in_saved_command(display, tmp_path):
    env = build_environment(DISPLAY=display, MPLBACKEND="tkagg")

    def run_xdotool(*arguments):
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(command, env=env, capture_output=True, text=True).stdout.strip()

    def wait_until(condition, timeout):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)
        return result

    with subprocess.Popen(COMMAND, env=env, cwd=tmp_path) as process:
        try:
            search_arguments = ("search", "--onlyvisible", "--name", "dynsys: cusp")
            window = wait_until(lambda: run_xdotool(*search_arguments), 300)  # The engine may need JIT compilation.
            time.sleep(2)  # Wait for the widget layout.
            # Click at 3/4 of the diagram's width, at 3/4 of the portrait's width, and on the Save button.
            for x, y in ((466, 300), (1091, 300), (90, 735)):
                run_xdotool("mousemove", "--window", window, x, y, "click", 1)
            wait_until((tmp_path / "out/explore-1/figure.png").exists, 60)
            time.sleep(2)  # Wait until the event loop is idle.
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
        finally:
            process.kill()
    arguments = (tmp_path / "out/explore-1/command.sh").read_text().split()
    mu, x = (float(arguments[arguments.index(option) + 1].split("=")[1]) for option in ("--set", "--start"))
    assert mu == pytest.approx(1, abs=0.05) and x == pytest.approx(1.5, abs=0.05)
