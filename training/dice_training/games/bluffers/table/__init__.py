"""The game as people play it, in the browser and in the terminal."""
