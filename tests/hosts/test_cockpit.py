"""The portable package's page, on each release's own Cockpit."""

import pytest

from installed import SUITES, booted, boots_systemd
from web_tour import find_the_stopped_fan

pytestmark = boots_systemd


@pytest.mark.parametrize("suite", SUITES)
def test_a_stopped_fan_is_found_and_its_machine_is_located_and_powered_off(suite):
    with booted(4, f"host-{suite}") as host:
        host.install_portable()
        find_the_stopped_fan(host)
