"""What runs any game: the engine, its compiled loops, and their plumbing."""
