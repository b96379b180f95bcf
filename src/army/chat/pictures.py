"""Getting a card's pictures to a service."""

import logging
from collections.abc import Callable

from army.chat.base import Card, Picture
from army.core.errors import ArmyError, CardRefused

log = logging.getLogger(__name__)


def uploaded(card: Card, upload: Callable[[bytes], str]) -> dict[Picture, str]:
    """The service's id for each. Any failure refuses this form of the card, so that it goes without its pictures."""
    try:
        return {picture: upload(picture.png.read_bytes()) for picture in card.pictures}
    except (ArmyError, OSError) as error:
        log.warning("A card goes without its screenshots. %s", error)
        raise CardRefused("chat.no_pictures", why=error) from error
