"""Our files, against a real API server. The test plays the parts of the two node agents."""

import json
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from lab.paths import BIN
from lab.pod import Pod
from lab.product import Daemon
from lab.waiting import until

SHIPPED = Path(__file__).parents[2] / "conf/kubernetes"
PROGRAMS = BIN.parent / "kubernetes/bin"
ACCOUNT = "system:serviceaccount:kube-system:ipu-problem-detector"


@pytest.fixture
def daemon():
    with tempfile.TemporaryDirectory() as folder, closing(Pod(Path(folder), 2)) as pod:
        daemon = Daemon(pod)
        daemon.start()
        pod.boot()
        daemon.wait_ready()
        yield daemon


@pytest.fixture
def kubectl(daemon):
    host, folder = daemon.pod.host, daemon.pod.folder
    subprocess.run(["openssl", "genrsa", "-out", folder / "key"], check=True)
    (folder / "tokens").write_text("lab,admin,1,system:masters\n")
    host.start([str(PROGRAMS / "etcd"), f"--data-dir={folder}/etcd"], folder / "etcd.log")
    flags = f"""--etcd-servers=http://127.0.0.1:2379 --cert-dir={folder}/certs
      --bind-address=127.0.0.1
      --token-auth-file={folder}/tokens --authorization-mode=RBAC --service-account-issuer=lab
      --service-account-key-file={folder}/key --service-account-signing-key-file={folder}/key"""
    host.start([str(PROGRAMS / "kube-apiserver"), *flags.split()], folder / "api.log")
    client = [str(PROGRAMS / "kubectl"), "--server=https://127.0.0.1:6443", "--token=lab"]
    client += [
        f"--certificate-authority={folder}/certs/apiserver.crt",
        "--tls-server-name=kubernetes",
    ]

    def run(*words, **options):
        return host.run(*client, *words, env={"HOME": str(folder)}, **options)

    until(lambda: run("get", "--raw=/readyz", check=False).returncode == 0, timeout=120)
    return run


def test_the_manifest_labels_and_condition_are_taken(daemon, kubectl):
    kubectl("apply", "--validate=strict", "-f", str(SHIPPED / "node-problem-detector.yaml"))
    features = daemon.gcctl("export", "kubernetes", "--features").stdout
    node = {"name": "server1", "labels": dict(line.split("=") for line in features.splitlines())}
    kubectl(
        "create", "-f-", input=json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": node})
    )

    values = yaml.safe_load(daemon.gcctl("export", "kubernetes").stdout)
    address, port, label = values["global"]["vipuControllers"].split(":")
    assert (address, port) == (daemon.pod.machines[1].gateway.address, "8090")
    stored = json.loads(kubectl("get", "daemonset", "-n", "kube-system", "-o", "json").stdout)
    [chosen] = stored["items"][0]["spec"]["template"]["spec"]["nodeSelector"].items()
    [proxy] = values["vipuProxy"]["nodeSelector"].items()
    for selector in (label, "=".join(chosen), "=".join(proxy)):
        assert kubectl("get", "nodes", "-l", selector, "-o", "name").stdout == "node/server1\n"

    def run_plugin():
        return daemon.pod.host.run(str(SHIPPED / "check"), env=daemon.environment(), check=False)

    assert run_plugin().returncode == 0
    daemon.pod.set_rdma_cable(2, False)
    until(lambda: run_plugin().returncode == 1 and "no carrier" in run_plugin().stdout)
    [rule] = json.loads((SHIPPED / "node-problem-detector.json").read_text())["rules"]
    assert rule["path"] == "/usr/share/gc-ipu-network/kubernetes/check"
    condition = {"type": rule["condition"], "status": "True", "reason": rule["reason"]}
    patch = json.dumps({"status": {"conditions": [condition | {"message": run_plugin().stdout}]}})
    kubectl("auth", "can-i", "patch", "nodes", "--subresource=status", f"--as={ACCOUNT}")
    kubectl("patch", "node", "server1", "--subresource=status", "-p", patch)
    assert "has no carrier" in kubectl("describe", "node", "server1").stdout
    daemon.stop()
    assert run_plugin().returncode == 2
