"""What people were told in the chat."""
