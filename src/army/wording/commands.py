"""What a person types to take an offer, for the terminal and for a chat without buttons."""

from army.core.offers import Offer, Verb
from army.core.view import View

_COMMANDS: dict[Verb, str] = {
    "approve": "army approve {task}{sha}",
    "overrule": "army approve {task}{sha} --override REASON",
    "reject": "army reject {task} --reason TEXT",
    "retry": "army retry {task}",
    "comment": "army comment {task} TEXT",
    "hold": "army hold {task}",
    "cancel": "army cancel {task}",
}


def command_of(view: View, offer: Offer, *, pinned: bool = False) -> str:
    """`pinned` names the subject, for someone who has just read the proof."""
    sha = f" --sha {(offer.subject or '')[:12]}" * pinned
    return _COMMANDS[offer.verb].format(task=view.ref.args, sha=sha)
