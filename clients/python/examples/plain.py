"""Writes a memory and reads it back."""

from memmount import Client

memory = Client(agent="example")
memory.call({"command": "create", "path": "/memories/prefs.md", "file_text": "- uses tabs\n"})
print(memory.call({"command": "view", "path": "/memories/prefs.md"}).content)
