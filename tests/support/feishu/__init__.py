"""Feishu on loopback: its REST calls, its webhook and its long connection, as documented. And a proxy."""

from support.feishu.proxy import Proxy
from support.feishu.server import APPROVER, CHAT, Feishu

__all__ = ["APPROVER", "CHAT", "Feishu", "Proxy"]
