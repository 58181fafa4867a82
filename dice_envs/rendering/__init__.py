"""Games as frames: the render modes, and what pictures are drawn with."""
