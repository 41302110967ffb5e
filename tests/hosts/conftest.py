from contextlib import ExitStack

import pytest

from installed import SUITES, booted


@pytest.fixture(params=SUITES)
def debian(request):
    """Boots each Debian release as a pod's host, without our package."""
    with ExitStack() as stack:

        def boot(count=1):
            host = stack.enter_context(booted(count, f"host-{request.param}"))
            host.add_sudoer()
            return host

        yield boot


@pytest.fixture
def old_host():
    """Debian 11 on Linux 3.10's system calls, which later versions of systemd cannot do with."""
    with booted(2, "host-bullseye", has_old_kernel=True) as host:
        host.add_sudoer()
        yield host
