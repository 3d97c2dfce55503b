"""Plain data that every other package shares. Nothing here reads or writes a person's files."""
