"""Games in words: prompts, shared phrases, and reading replies."""
