"""Networks going to and coming from other tools."""
