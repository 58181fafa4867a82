"""What we store: archives, checkpoints, replays and run folders."""
