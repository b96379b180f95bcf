"""What army says to people in a chat, and how each chat service draws it."""
