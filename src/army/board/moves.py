"""The button and the key for each of a task's offers."""

from army.catalogue import Phrase
from army.core.offers import Offer, Verb

KEYS: dict[Verb, str] = {"approve": "a", "reject": "x", "retry": "r", "comment": "m", "hold": "h", "edit": "e"}


def label(offer: Offer) -> Phrase:
    return Phrase(f"board.move.approve.{offer.kind}" if offer.verb == "approve" else f"board.move.{offer.verb}")
