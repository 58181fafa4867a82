"""The kinds of network. Each has an encoder, a NumPy agent and a torch policy."""
