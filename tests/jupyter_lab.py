"""JupyterLab on loopback, in a headless Chromium, with a second line to the notebook's kernel."""

import ast
import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from jupyter_client import BlockingKernelClient

PATIENCE = 120  # seconds; waits end as soon as their condition holds

SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


class Lab:
    def __init__(self, page, kernel):
        self.page, self.kernel = page, kernel

    def run(self, code="", expression="None"):
        reply = self.kernel.execute(
            code, user_expressions={"it": expression}, silent=True, reply=True, timeout=PATIENCE
        )["content"]
        assert reply["status"] == "ok", "\n".join(reply["traceback"])
        answer = reply["user_expressions"]["it"]
        assert answer["status"] == "ok", answer
        return answer["data"]["text/plain"]

    def get(self, expression):
        return json.loads(ast.literal_eval(self.run(expression=f"__import__('json').dumps({expression})")))

    def until(self, expression):
        return wait_for(lambda: self.get(expression))

    def command(self, name, **arguments):
        self.page.evaluate(
            "([n, a]) => jupyterapp.commands.execute(n, a).then(() => null)", [name, arguments]
        )

    def show(self, call):
        """Run a cell that makes the explorer `w`, and wait until its panels are on the page."""
        self.command("notebook:clear-all-cell-outputs")
        self.page.locator(".mmq-explorer").wait_for(state="detached")
        self.page.evaluate(
            "code => jupyterapp.shell.currentWidget.content.widgets[0].model.sharedModel.setSource(code)",
            f"w = {call}; w",
        )
        self.command("notebook:run-cell")
        self.page.locator(".mmq-explorer, .jp-RenderedText[data-mime-type$=stderr]").first.wait_for()
        for name in self.get("list(w._panels)"):
            self.panel(name).wait_for()
        return self.page.locator(".mmq-explorer")

    def panel(self, name):
        return self.page.locator(f".mmq-panel > svg[aria-label={name}]")

    def screen(self, panel, x, y):
        """Turn a panel's own pixels into the page's."""
        self.panel(panel).scroll_into_view_if_needed()
        box = self.panel(panel).bounding_box()
        zoom = box["width"] / self.get(f"w._panels[{panel!r}].size[0]")
        return box["x"] + zoom * x, box["y"] + zoom * y

    def spot(self, panel, *names):
        """Find on the page the target that selects exactly these names."""
        found = f"next(t[2:4] for t in w._panels[{panel!r}].targets if list(t.names) == {list(names)!r})"
        return self.screen(panel, *self.get(found))

    def click(self, spot, key=None):
        if key:
            self.page.keyboard.down(key)
        self.page.mouse.click(*spot)
        if key:
            self.page.keyboard.up(key)

    def drag(self, *spots):
        self.page.mouse.move(*spots[0])
        self.page.mouse.down()
        for spot in spots[1:]:
            self.page.mouse.move(*spot, steps=3)
        self.page.mouse.up()


@contextmanager
def lab(folder, playwright, chromium, **screen):
    """Serve `folder`, and open a notebook of one cell. All of Jupyter's own files stay in the folder too."""
    names = ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")
    own = {name: folder / f".{name.lower()}" for name in names}
    for plugin, values in SETTINGS.items():
        file = own["JUPYTER_CONFIG_DIR"] / f"lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    cell = {
        "cell_type": "code",
        "id": "a",
        "metadata": {},
        "source": "",
        "outputs": [],
        "execution_count": None,
    }
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = {"cells": [cell], "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    (folder / "explore.ipynb").write_text(json.dumps(notebook))
    token, runtime = secrets.token_hex(), own["JUPYTER_RUNTIME_DIR"]
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--expose-app-in-browser"),
        *("--ip=127.0.0.1", "--port=0", f"--IdentityProvider.token={token}"),
        *("--LabApp.extension_manager=readonly", "--LabApp.news_url=None"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with ExitStack() as stack:
        log = stack.enter_context((folder / "server.log").open("w"))
        environment = os.environ | {name: str(path) for name, path in own.items()}
        server = stack.enter_context(subprocess.Popen(command, cwd=folder, env=environment, stderr=log))
        stack.callback(server.terminate)
        browser = playwright.chromium.launch(executable_path=chromium)
        stack.callback(browser.close)

        def started():
            assert server.poll() is None, (folder / "server.log").read_text()
            return next((file.read_text() for file in runtime.glob("jpserver-*.json")), "")

        page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}} | screen)
        page.set_default_timeout(1000 * PATIENCE)
        page.goto(
            f"http://127.0.0.1:{json.loads(wait_for(started))['port']}/lab/tree/explore.ipynb?token={token}"
        )
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        kernel = BlockingKernelClient()
        kernel.load_connection_file(next(runtime.glob("kernel-*.json")))
        kernel.start_channels(iopub=False, stdin=False, hb=False, control=False)
        stack.callback(kernel.stop_channels)
        yield Lab(page, kernel)
