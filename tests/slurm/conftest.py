import pytest

from lab.cluster import cluster
from lab.waiting import until


@pytest.fixture(scope="module")
def pod64():
    """A site with accounting that has taken the export. Its timers do not run."""
    with cluster() as site:
        site.start_accounting()
        site.start_slurm()
        site.adopt(site.pods[0])
        yield site


@pytest.fixture
def site(pod64):
    """Each test must leave the machines and the nodes well."""
    pod = pod64.pods[0]
    pod.tend()
    yield pod64
    print(pod64.head.out("squeue -o '%i %T %N %b %r %k'; sinfo -R"), pod64.logs())
    pod64.head.run("scancel -u alice; scancel -u bob")
    until(lambda: pod64.head.out("squeue -h") == "")
    pod.tend_until(lambda: not pod.vipu.partitions, timeout=200)
    assert set(pod64.nodes().values()) == {("idle", "none")}
