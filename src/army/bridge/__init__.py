"""The long-lived process that receives taps and messages from a chat."""
