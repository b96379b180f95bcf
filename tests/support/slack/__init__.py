"""Slack on loopback: its Web API and Socket Mode, with the documented limits."""

from support.slack.server import APPROVER, CHANNEL, Slack

__all__ = ["APPROVER", "CHANNEL", "Slack"]
