"""The page."""

from reflexion_ui.ui.app import launch, serve

__all__ = ["launch", "serve"]
