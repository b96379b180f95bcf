"""Replies and environments for the scripted model that only tests need."""

import os
import shlex

from army.demo.model import HttpError, ToolCall

SUBSCRIPTION_TOKEN = "scripted-subscription-dummy-token"
NO_RETRY = {"x-should-retry": "false"}


def wrapped(claude, line, directory):
    """A `claude` that runs this shell line first."""
    script = directory / "claude"
    script.write_text(f'#!/bin/sh\n{line}\nexec {shlex.quote(str(claude))} "$@"\n')
    script.chmod(0o755)
    return str(script)


def subscription(model, claude, directory):
    """Logs claude in as a subscriber, and returns the settings. Only then does it report quota and usage limits.

    army sends a login to no other address than Anthropic's, so the stand-in's is given to claude behind army's back.
    """
    del os.environ["ANTHROPIC_BASE_URL"]
    os.environ["CLAUDE_CODE_OAUTH_TOKEN"] = SUBSCRIPTION_TOKEN
    return {"billing": "subscription", "claude": wrapped(claude, f"export ANTHROPIC_BASE_URL={model.url}", directory)}


def in_turn(*replies):
    """A script that gives these replies one after another in every run, and then repeats the last."""
    return lambda request: replies[min(request.turn, len(replies) - 1)]


def bash(command, **options):
    return ToolCall("Bash", {"command": command}, **options)


def quota_headers(percent, resets_at, window="5h"):
    """For the `headers` of any reply. `window` is 5h or 7d."""
    return {
        "anthropic-ratelimit-unified-status": "allowed",
        "anthropic-ratelimit-unified-reset": str(int(resets_at)),
        "anthropic-ratelimit-unified-representative-claim": {"5h": "five_hour", "7d": "seven_day"}[window],
        f"anthropic-ratelimit-unified-{window}-utilization": str(percent / 100),
        f"anthropic-ratelimit-unified-{window}-reset": str(int(resets_at)),
    }


def usage_limit(resets_at):
    headers = {**quota_headers(100, resets_at), "anthropic-ratelimit-unified-status": "rejected"}
    return HttpError(429, "This request would exceed your account's rate limit.", "rate_limit_error", headers=headers)


def expired_login():
    return HttpError(401, "OAuth token has expired.", "authentication_error", headers=NO_RETRY)


def out_of_credit():
    return HttpError(400, "Your credit balance is too low to access the Anthropic API.", "invalid_request_error")


def spend_limit(scope=""):
    message = f"You have reached your specified {scope}API usage limits. You will regain access on 2099-01-01."
    return HttpError(400, message, "invalid_request_error")


def outage(status=500):
    return HttpError(status, "Try again later.", headers=NO_RETRY)
