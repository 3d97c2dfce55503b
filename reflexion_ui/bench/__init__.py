"""The `bench` commands and the page's experiments. None of them touches a person's own lessons or chats."""
