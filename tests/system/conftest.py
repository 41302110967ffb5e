from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from lab.bmc import PASSWORD
from lab.paths import scratch_folder
from lab.pod import Pod
from lab.product import Daemon


@pytest.fixture
def cabled():
    """Makes a pod with no power and a daemon that has not started."""
    with ExitStack() as stack:
        daemons = []

        def make(count=1, seed=1, clients=("udhcpc",), ssh=False, kind=Pod, **settings):
            folder = Path(stack.enter_context(scratch_folder()))
            folder.chmod(0o755)
            pod = stack.enter_context(closing(kind(folder, count, seed, clients)))
            if ssh:
                pod.fit_ssh()
            daemons.append(Daemon(pod, **settings))
            return pod, daemons[-1]

        yield make
        # What must hold after every test.
        for daemon in daemons:
            print(daemon.log())
            assert daemon.stop() == 0
            assert PASSWORD not in daemon.log()


@pytest.fixture
def ready(cabled):
    """Makes a pod that is up."""

    def make(*arguments, **settings):
        pod, daemon = cabled(*arguments, **settings)
        daemon.start()
        pod.boot()
        daemon.wait_ready()
        return pod, daemon

    return make


def pytest_configure(config):
    # A socket's timeout has no words of its own, but the locals show what had come by then.
    config.option.showlocals = True


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("slow") is None)
