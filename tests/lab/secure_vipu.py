"""A controller that runs with --secure. It is made up, from the vendor's guide."""

import secrets

from lab.cluster import ServedPod

# It reads and writes the files, which the lab cannot see.
VIPU_ADMIN = """#!/bin/bash
key=none
if [[ $1 == --config ]]; then key=$(sed -n 's/^api-access-key="\\(.*\\)"/\\1/p' "$2"); shift 2; fi
said=$(/usr/libexec/vipu-admin "$key" "$@") || exit
echo "$said"
[[ "$1 $2" != "create user" ]] ||
  printf 'api-user-id="%s"\\napi-access-key="%s"\\n' "$3" \\
    "$(cut -d\\' -f2 <<<"$said")" >"$3.vipu-cli.hcl"
"""


class SecureVipu:
    def __init__(self, pod: ServedPod) -> None:
        self._pod = pod
        self._admin_key = secrets.token_hex(8)
        # Each has its key and its allocation.
        self.users: dict[str, tuple[str, str]] = {}
        pod.programs["vipu-admin"] = self._run
        for server in pod.servers:
            server.run("cp /usr/bin/vipu-admin /usr/libexec")
            server.write("/usr/bin/vipu-admin", VIPU_ADMIN)

    def give_servers_the_key(self) -> None:
        path = "/etc/gc-ipu-network/vipu-admin.hcl"
        for server in self._pod.servers:
            server.write(path, f'api-user-id="root"\napi-access-key="{self._admin_key}"\n')
            server.run(f"chmod 640 {path}")

    def partitions_for(self, key: str) -> list[str]:
        vipu = self._pod.vipu
        hosts = [
            h for own, name in self.users.values() if own == key for h in vipu.allocations[name]
        ]
        units = {n for n, machine in self._pod.machines.items() if machine.gateway.address in hosts}
        return [name for name in vipu.partitions if self._pod.units_of(name) <= units]

    def _run(self, words: list[str]) -> tuple[int, str]:
        if words.pop(1) != self._admin_key:
            return 1, "Error: not authenticated\n"
        match words[1:]:
            case ["list", "users"]:
                rows = [f"{user} | {name}\n" for user, (_, name) in list(self.users.items())]
                return 0, "User ID | Allocations\nroot | \n" + "".join(rows)
            case ["create", "user", user, "--allocations", name] if (
                user not in self.users and name in self._pod.vipu.allocations
            ):
                self.users[user] = (secrets.token_hex(8), name)
                return 0, f"create user ({user}): success. Access key is '{self.users[user][0]}'.\n"
            case ["delete", "user", user] if self.users.pop(user, None):
                return 0, f"delete user ({user}): success.\n"
        return self._pod.vipu(words)
