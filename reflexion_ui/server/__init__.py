"""Serves one set of models to many people. A handler reaches data only through its caller's session."""

from reflexion_ui.server.server import Server

__all__ = ["Server"]
