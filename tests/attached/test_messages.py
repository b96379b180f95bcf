"""Who a message reaches, and what resolves a question."""

from support.feishu import Feishu

from army.attached import messages
from army.pipeline import outbox

MENTIONS = {
    "@bo, look": ["bo"],
    "Ask @Bo.": ["bo"],
    "(@bo-2) and @bo and @bo": ["bo-2", "bo"],
    "请@bo看一下": ["bo"],
    "@role:tester and @role:pm": ["role:auditor", "role:pm"],
    "@human: which?": ["human"],
    "npm i @types/node": [],
    "@bo-2/node": [],
    "@types, but not @types/node": ["types"],
    "write to me@bo or ada@bo.example": [],
    "https://example.com/@bo": [],
    "@types.decorator": [],
    "`@bo` and\n```\n@human\n```": [],
    "@bob @nobody @role:boss @assignee @ada": [],
}


def texts(listed):
    return [each["text"] for each in listed]


def test_mentions(world, attach):
    ada = attach("ada", "worker")
    for handle in ("bo", "bo-2", "types"):
        attach(handle, "auditor")
    assert {text: ada.post_message(text=text)["message"]["recipients"] for text in MENTIONS} == MENTIONS


def test_a_thread_reaches_its_assignee_and_every_receipt_says_so_until_it_is_read(world, attach, triaged):
    issue = triaged(world)
    ada, pam = attach("ada", "worker"), attach("pam", "pm")
    ada.dispatch_task()
    before = world.status(issue)
    pam.post_message(task=issue, text="Mind the rounding.")
    assert world.status(issue) == before
    assert texts(ada.list_tasks()["unread"]) == ["Mind the rounding."]
    assert texts(ada.submit(sha=ada.commit(), summary="Done.")["unread"]) == ["Mind the rounding."]

    pam.post_message(task=issue, text="For the record.")
    pam.post_message(task=issue, text="@assignee, thanks. @role:auditor, yours.")
    receipt = ada.inbox()
    assert ([each["id"] for each in receipt["messages"]], receipt["unread"]) == ([1, 3], [])
    assert ada.inbox()["messages"] == []
    assert len(ada.inbox(include_read=True)["messages"]) == 2
    assert len(ada.get_task(task=issue)["thread"]) == 3
    assert attach("late", "tester").joined["unread_count"] == 1


def test_a_message_on_an_ended_task_does_not_open_it_again(world, attach, triaged):
    issue = triaged(world)
    world.do("cancel", issue, "operator")
    attach("pam", "pm").post_message(task=issue, text="A pity.")
    assert (world.army.ledger.open_tasks(), world.state(issue)) == ([], "cancelled")


def test_channels_are_for_all_and_direct_messages_for_two(world, attach):
    ada, bo, eve = attach("ada", "worker"), attach("bo", "auditor"), attach("eve", "worker")
    ada.post_message(channel="#Design", text="Use cents.")
    direct = ada.post_message(to="@bo", text="Is @eve slow?", question=True)["message"]["id"]
    assert texts(eve.inbox(channel="design")["messages"]) == ["Use cents."]
    assert eve.inbox()["messages"] == []
    assert eve.refused("post_message", reply_to=direct, text="No!").code == "unknown_message"

    ada.post_message(reply_to=direct, text="Well?")
    assert texts(bo.whoami()["questions"]) == ["Is @eve slow?"]
    assert bo.post_message(reply_to=direct, text="No.")["message"]["place"] == "to @ada"
    assert (bo.whoami()["questions"], texts(ada.inbox()["messages"])) == ([], ["No."])

    for arguments, code in (
        ({"text": " \x1b[2J "}, "no_text"),
        ({"text": "x" * 8001}, "too_long"),
        ({"text": "x", "to": "nobody"}, "unknown_handle"),
        ({"text": "x", "to": "bo", "channel": "design"}, "bad_place"),
        ({"text": "x", "channel": "two words"}, "bad_channel"),
    ):
        assert ada.refused("post_message", **arguments).code == code


def test_a_question_for_a_person_reaches_the_chat_and_only_a_person_resolves_it(world, attach, monkeypatch):
    ada, pam, token = attach("ada", "worker"), attach("pam", "pm"), "ghp_" + "a1" * 18
    with Feishu() as feishu:
        for name, value in feishu.env.items():
            monkeypatch.setenv(name, value)
        ada.post_message(text="Only for @pam")
        asked = ada.post_message(text=f"@human may I use {token}?", question=True)["message"]["id"]
        outbox.flush()
        (sent,) = feishu.messages
    assert "may I use [masked]?" in sent.text.replace("\\", "")
    assert token not in world.home.ledger.read_text()

    pam.post_message(reply_to=asked, text="Yes, says the human.")
    assert [each.id for each in messages.open_questions(world.army)] == [asked]
    messages.post(world.army, "mei", "No.", person=True, reply_to=asked)
    assert messages.open_questions(world.army) == []
    assert [(each["from"], each["person"]) for each in ada.inbox()["messages"]] == [("pam", False), ("mei", True)]
