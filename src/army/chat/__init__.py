"""What army says to people in a chat, and how Feishu draws it."""
