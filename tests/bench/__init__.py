"""Benchmarks beside Debian's own servers. `./dev bench` runs them."""
