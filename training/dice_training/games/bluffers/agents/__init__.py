"""The shipped agents that are more than a network: `expert` and `adaptive`."""
