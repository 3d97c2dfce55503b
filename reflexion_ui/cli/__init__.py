"""The command line."""

from reflexion_ui.cli.command_line import main, parser

__all__ = ["main", "parser"]
