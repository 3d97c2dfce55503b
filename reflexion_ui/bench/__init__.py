"""Measurements. None of them touches a person's own data."""
