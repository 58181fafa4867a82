"""From a name or a path to an agent."""
