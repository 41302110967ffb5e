import argparse

from bench import dhcp, forwarding, pod

PARTS = {"dhcp": dhcp.run, "forwarding": forwarding.run, "pod": pod.run}

parser = argparse.ArgumentParser(prog="./dev bench")
parser.add_argument("part", nargs="?", choices=PARTS, help="by default, all of them")
chosen = parser.parse_args().part
for name, run in PARTS.items():
    if chosen in (None, name):
        run()
