"""Data on disk: TinyDB files, their migrations and their backup."""
