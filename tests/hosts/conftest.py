from contextlib import ExitStack

import pytest

from installed import SUITES, booted


@pytest.fixture(params=SUITES)
def debian(request):
    """Boots each Debian release as a pod's host, without our package."""
    with ExitStack() as stack:

        def boot(count=1, **options):
            host = stack.enter_context(booted(count, f"host-{request.param}", **options))
            host.add_sudoer()
            return host

        yield boot
