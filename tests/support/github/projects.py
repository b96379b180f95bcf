"""One project of the organisation, with the columns of GitHub's "Kanban" template."""

from support.github.model import Refusal

_PATH, _TEMPLATE = "/orgs/acme/projectsV2/7", "/orgs/{org}/projectsV2/{project_number}"


class ProjectBoard:
    url = "https://github.com/orgs/acme/projects/7/views/1"

    def __init__(self, hub):
        self.hub = hub
        self.columns = ["Backlog", "Ready", "🏗 In progress", "In review", "Done"]
        self.cards = {}
        """For each card's id, its issue's."""
        self.moves = []

    def add(self, issue_id):
        if issue_id in self.cards.values():
            raise Refusal(422, "Content already exists in this project")
        self.cards[card := self.hub.next_id()] = issue_id
        return card

    def answer(self, method, path, body):
        match method, path.removeprefix(_PATH).split("/"):
            case "GET", ["", "fields"]:
                options = [{"id": f"o{n}", "name": {"raw": name, "html": name}} for n, name in enumerate(self.columns)]
                status = {"id": 2, "name": "Status", "data_type": "single_select", "options": options}
                return f"{_TEMPLATE}/fields", 200, [{"id": 1, "name": "Title", "data_type": "title"}, status]
            case "GET", ["", "items"]:
                cards = [
                    {"id": card, "content_type": "Issue", "content": {"id": id}} for card, id in self.cards.items()
                ]
                return f"{_TEMPLATE}/items", 200, cards
            case "POST", ["", "items"]:
                return f"{_TEMPLATE}/items", 201, {"id": self.add(body["id"]), "content_type": "Issue"}
            case "PATCH", ["", "items", card] if int(card) in self.cards:
                (change,) = body["fields"]
                assert change["id"] == 2
                self.moves.append(self.columns[int(change["value"][1:])])
                return f"{_TEMPLATE}/items/{{item_id}}", 200, {"id": int(card), "content_type": "Issue"}
        raise Refusal(404, "Not Found")
