"""Speed beside a peer, measured in one run. `make bench` runs it."""
