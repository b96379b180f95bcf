"""Keeping the rules of the target branch. army does so itself, since the forge lets an admin's token pass them."""

from dataclasses import replace

from army.catalogue import Phrase
from army.core.forge_types import Standing
from army.core.steps import Step
from army.core.task import Task


def in_queue(task: Task) -> Step | None:
    """A commit in the forge's merge queue stays there for as long as army would still merge it."""
    queued, pull = task.record.enqueued, task.pull
    if not (queued and pull and queued.sha == task.head):
        return None
    if pull.queue_exits > queued.exits and not pull.in_queue:
        return None  # The forge has dropped it.
    is_approved = task.approval is not None or task.snapshot.targets_plan
    is_objected_to = task.held or task.feedback or pull.change_requests or task.issue.distrust or not task.is_pinned
    if is_approved and not is_objected_to:
        return Step("wait", "review", "merge", "army", Phrase("rules.queued", target=task.snapshot.target))
    return Step("dequeue", "review", "wait", "army", Phrase("rules.dequeue"))


def waiting(task: Task) -> Step | None:
    """Before the merge is tested: there is no use in that while a rule is unmet, unless to find a conflict."""
    standing = task.snapshot.standing
    return None if standing and standing.verdict == "conflict" else _wait(task)


def landing(task: Task, merge: Step) -> Step:
    """What takes the place of a plain merge where the rules ask for more."""
    standing, tested, target = task.snapshot.standing, task.check("test"), task.snapshot.target
    if wait := _wait(task):
        return wait
    if not standing or not tested:
        return merge
    if standing.rules.merge_queue and not unmet_rule(task):
        return replace(merge, do="enqueue", why=Phrase("rules.enqueue", target=target))
    if tested.base_sha != task.snapshot.target_head and (standing.rules.up_to_date or standing.verdict == "behind"):
        return replace(merge, do="update_branch", why=Phrase("rules.update", target=target))
    is_undecided = standing.verdict == "unknown" and standing.rules.needs_forges_word and not _may_bypass(task)
    if is_undecided or standing.verdict == "behind":  # By now that is outdated, and it may hide a rule that is unmet.
        return Step("wait", "review", "wait", "army", Phrase("rules.undecided", target=target))
    return merge


def unmet_rule(task: Task) -> Phrase | None:
    """The first rule that the pull request does not meet, and who can change that."""
    if not (standing := task.snapshot.standing):
        return None
    rules, target = standing.rules, task.snapshot.target
    if len(standing.approved_by) < rules.reviews:
        counts = {"count": rules.reviews, "has": len(standing.approved_by)}
        return Phrase("rules.unmet.reviews", target=target, who=_reviewers(standing), **counts)
    missing = [name for name in rules.checks if name not in task.snapshot.ci.green]
    # A token that cannot read check runs knows no job's name, and must take the forge's word.
    # Of a branch that is behind, the forge says no more until it is brought up to date.
    if missing and not (task.snapshot.ci.is_partial and standing.verdict in ("clear", "behind")):
        return Phrase("rules.unmet.checks", target=target, checks=", ".join(missing))
    if standing.method not in rules.methods and not rules.merge_queue:
        return Phrase("rules.unmet.method", target=target, method=standing.method, allowed=", ".join(rules.methods))
    # A merge queue can itself be what blocks a plain merge, and it takes nothing that breaks a rule.
    if standing.verdict == "blocked" and (rules.needs_forges_word or not rules.merge_queue):
        return _why_blocked(standing, target)
    if rules.unread and standing.token_is_admin:  # The forge holds any other token to its rules by itself.
        return Phrase("rules.unmet.unread", target=target, why=rules.unread)
    return None


def _wait(task: Task) -> Step | None:
    standing, stall, queued = task.snapshot.standing, task.record.stall, task.record.enqueued
    if queued and queued.sha == task.head:
        return Step("wait", "blocked", "retry", "person", Phrase("rules.dropped", target=task.snapshot.target))
    if not standing or not (why := unmet_rule(task)):
        return None
    if not _may_bypass(task):
        an_admin_could = task.bypass_rules is None and standing.token_is_admin
        return Step("wait", "review", "wait", "person", Phrase("rules.or_bypass", why=why) if an_admin_could else why)
    if stall and (stall.step, stall.sha) == ("merge", task.head):  # The forge lets nobody past.
        return Step("wait", "blocked", "retry", "person", why)
    return None


def _may_bypass(task: Task) -> bool:
    if task.bypass_rules is not None:
        return task.bypass_rules
    return bool(task.snapshot.standing and task.snapshot.standing.approver_is_admin)


def _why_blocked(standing: Standing, target: str) -> Phrase:
    """The forge says only that a rule is unmet. What the pull request shows tells which."""
    rules = standing.rules
    if rules.signatures and standing.is_unsigned:
        return Phrase("rules.unmet.signatures", target=target)
    if rules.resolved_conversations and standing.commenters and not (rules.code_owners and standing.asked):
        return Phrase("rules.unmet.conversations", target=target, who=", ".join(standing.commenters))
    if rules.code_owners:
        return Phrase("rules.unmet.code_owners", target=target, who=_reviewers(standing))
    if rules.last_push_approval:
        return Phrase("rules.unmet.last_push", target=target, who=_reviewers(standing))
    if rules.unread:
        return Phrase("rules.unmet.unread", target=target, why=rules.unread)
    return Phrase(
        "rules.unmet.one_of" if rules.others else "rules.unmet.other", target=target, rules=", ".join(rules.others)
    )


def _reviewers(standing: Standing) -> str:
    return ", ".join(standing.asked) or Phrase("rules.anyone_but", author=standing.author)
