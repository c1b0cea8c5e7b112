"""A user's table, with the role of each column settled once for every command."""
