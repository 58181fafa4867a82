"""Games for people: a session at one table, and the server behind the browser."""
