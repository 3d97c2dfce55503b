"""The records that every other package shares. They are immutable, and use no model and no file of the person's."""
