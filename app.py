"""Starts the page: `python app.py`."""

from reflexion_ui.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
