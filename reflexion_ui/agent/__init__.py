"""The loop and its parts: actors, evaluators, tools and the reflector. They touch no store and no page."""
