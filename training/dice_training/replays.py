Replay=None
