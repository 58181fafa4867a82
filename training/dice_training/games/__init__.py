"""All that training knows of each game. Shared code asks `record_of(game)` for it."""
