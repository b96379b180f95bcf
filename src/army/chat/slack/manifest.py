"""The Slack app that army needs."""

SCOPES = {
    "chat:write": "sending and changing cards",
    "app_mentions:read": "mentions",
    "im:history": "direct messages",
    "channels:history": "answers in a card's thread, in a public channel",
    "groups:history": "answers in a card's thread, in a private channel",
    "files:write": "screenshots",
    "channels:read": "doctor's look at a public channel",
    "groups:read": "doctor's look at a private channel",
    "users:read": "doctor's look at the approvers",
}
"""Each with what does not work without it."""

MANIFEST = {
    "display_information": {"name": "army", "description": "Asks you to approve what the development team has made."},
    "features": {
        "bot_user": {"display_name": "army", "always_online": False},
        "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
    },
    "oauth_config": {"scopes": {"bot": list(SCOPES)}},
    "settings": {
        "event_subscriptions": {"bot_events": ["app_mention", "message.channels", "message.groups", "message.im"]},
        "interactivity": {"is_enabled": True},
        "socket_mode_enabled": True,
        "token_rotation_enabled": False,
    },
}
