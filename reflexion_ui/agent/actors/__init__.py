"""Actors write an attempt, as a stream of events."""
