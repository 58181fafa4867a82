"""Networks, and parts of networks, that read this game's observation."""
