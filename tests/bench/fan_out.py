"""One command on 64 gateways, beside pdsh and ClusterShell. All use the same ssh and key."""

import os
from functools import partial

from bench.common import bring_up, cabled, command_times, medians, report
from lab.racks import SwitchedPod
from lab.waiting import until

FAN_OUT = 32


def run() -> None:
    with cabled(64, SwitchedPod) as daemon:
        pod = daemon.pod
        pod.fit_ssh()
        bring_up(daemon)
        key = pod.folder / "key"
        pod.host.run("ssh-keygen", "-t", "ed25519", "-N", "", "-f", str(key))
        daemon.rack_tool("install-key", "--key", f"{key}.pub")
        agent = pod.folder / "agent"
        pod.host.start(["ssh-agent", "-D", "-a", str(agent)], pod.folder / "agent.log")
        until(agent.exists)
        os.environ["SSH_AUTH_SOCK"] = str(agent)
        pod.host.run("ssh-add", str(key))
        gateways = ",".join(str(machine.gateway.address) for machine in pod.machines.values())
        ssh = f"-F/dev/null -oUserKnownHostsFile={key}.hosts -oStrictHostKeyChecking=accept-new"
        common = f"-S -f {FAN_OUT} -l itadmin -w {gateways}"
        commands = {
            "ours": f"rack_tool run-command --fan-out {FAN_OUT} -d gw -c true",
            "pdsh": f"env 'PDSH_SSH_ARGS_APPEND={ssh}' pdsh -R ssh {common} true",
            "ClusterShell": f"clush --nostdin '--options={ssh}' {common} true",
        }

        def seconds(name: str) -> float:
            return command_times(daemon, {name: commands[name]}, 2)[name] / 1000

        times = medians(3, {name: partial(seconds, name) for name in commands})
        for peer in ("pdsh", "ClusterShell"):
            report("A command on 64 gateways", "s", times, peer, "1x")
