"""Everything that army says in a chat, in English and Chinese."""

from dataclasses import dataclass

from army.catalogue import Language, say
from army.core.errors import ArmyError

PHRASES: dict[str, tuple[str, str]] = {
    # A person's turn.
    "title_merge": ("Merge {ref} into {target}?", "将 {ref} 合入 {target}？"),
    "title_push": ("Push {ref}? It changes CI workflows", "推送 {ref}？它修改了 CI 工作流"),
    "title_start": ("Start {ref}?", "开始 {ref}？"),
    "title_plan": ("Approve the plan {ref}?", "批准计划 {ref}？"),
    "title_answer": ("{ref} needs your answer", "{ref} 等你回答"),
    "title_blocked": ("{ref} is blocked", "{ref} 受阻"),
    "title_held": ("{ref} is on hold", "{ref} 已搁置"),
    "title_waits": ("{ref} waits for a person", "{ref} 在等人处理"),
    "why": ("Why", "原因"),
    "issue_text": ("The issue", "需求"),
    "what_changed": ("What changed, in the worker's words", "改动内容（开发自述）"),
    "triage": ("Why, in the PM's words", "改动原因（PM 分析）"),
    "pm_asks": ("The PM asks", "PM 提问"),
    "pm_declined": ("The PM declined it", "PM 已拒绝"),
    "worker_asks": ("The worker asks", "开发提问"),
    "push_risk": (
        "Once pushed, these can use the repository's secrets. Nothing is tested or reviewed yet",
        "推送后以下文件可以使用仓库的密钥；目前尚未测试或审查",
    ),
    "red_line": (
        "It is labelled red-line, so no work starts without you.",
        "它带有 red-line 标签，须经你批准才会开始。",
    ),
    "plan_changed": ("The plan has changed since it was approved.", "计划在批准之后有改动。"),
    "held_text": ("Nothing runs for it until you retry.", "在你重试之前，它不会运行。"),
    "files": ("Files: {count}, +{added} −{removed}", "文件：{count} 个，+{added} −{removed}"),
    "binary": ("binary", "二进制"),
    "proof": ("What army checked", "army 的检查结果"),
    "warnings": ("Warnings", "警告"),
    "for_person": ("For you to check", "需要你确认"),
    "criteria_met": ("Criteria met: {met} of {count}", "已满足的验收标准：{met}/{count}"),
    "auditor": ("Auditor: {verdict}", "审查结论：{verdict}"),
    "parts": ("Parts", "子任务"),
    "after": ("After {refs}", "依赖 {refs}"),
    "more": ("… and {count} more", "…… 另有 {count} 项"),
    "issue_link": ("Issue {number}", "Issue {number}"),
    "pull_link": ("Pull request {number}", "PR {number}"),
    "preview_link": ("Preview", "预览"),
    "round": ("round {round}", "第 {round} 轮"),
    "tests_pass": ("Tests: passed", "测试：通过"),
    "tests_fail": ("Tests: failed", "测试：失败"),
    "tests_none": ("Tests: none ran", "测试：未运行"),
    "tests_unknown": ("Tests: unknown", "测试：结果未知"),
    "bare": (
        "Feishu refused this card's text. Read it before you decide: army show {args}",
        "飞书拒绝了这张卡片的内容。决定之前请先查看：army show {args}",
    ),
    "bare_text": (
        "Feishu refused this message's text. It is in army's log.",
        "飞书拒绝了这条消息的内容，请查看 army 的日志。",
    ),
    "bare_notice": (
        "Feishu refused a notice's text. It is among the ledger's last `notice` lines.",
        "飞书拒绝了一条通知的内容，请查看台账中最近的 notice 行。",
    ),
    "diff_title": ("{ref} at {sha}", "{ref} 在 {sha} 的改动"),
    "diff_whole": ("All of it: army diff {args}", "完整内容：army diff {args}"),
    "diff_empty": ("No file differs.", "没有文件改动。"),
    "diff_refused": ("Feishu refused the diff's text.", "飞书拒绝了 diff 的内容。"),
    # Buttons.
    "approve": ("Approve", "批准"),
    "diff": ("Show the diff", "查看 diff"),
    "reject": ("Reject", "驳回"),
    "answer": ("Answer", "回答"),
    "retry": ("Retry", "重试"),
    "override": ("Overrule the auditor", "推翻审查结论"),
    "hold": ("Hold", "搁置"),
    "cancel": ("Cancel the task", "取消任务"),
    "confirm_merge": ("Commit {sha} lands on {target}.", "提交 {sha} 将合入 {target}。"),
    "confirm_push": ("Commit {sha} is pushed, and its workflows run.", "将推送提交 {sha}，其工作流随即运行。"),
    "confirm_start": ("Work on {ref} starts.", "将开始处理 {ref}。"),
    "confirm_plan": ("Its subtasks start, with exactly this text.", "子任务将按当前内容开始。"),
    "confirm_cancel": ("{ref} ends. Its branch is kept.", "{ref} 将结束，分支保留。"),
    "box_reject": ("To reject: what should change?", "如需驳回，请写明要改什么"),
    "box_refuse": ("To reject, which cancels it: why?", "驳回即取消该任务，请写明原因"),
    "box_answer": ("Your answer", "你的回答"),
    "box_note": ("A note for the agents, if you like", "给智能体的备注（可选）"),
    "box_override": ("A note for the retry, or why you overrule", "重试的备注，或推翻结论的理由"),
    # What became of a card.
    "approved_by": ("{by} approved {sha}.", "{by} 批准了 {sha}。"),
    "merged": ("Merged into {target} as {sha}", "已合入 {target}（{sha}）"),
    "merging": ("Approved, not merged yet", "已批准，尚未合并"),
    "done": ("Done", "已完成"),
    "cancelled": ("Cancelled; nothing was merged", "已取消，未合并"),
    "rejected": ("Rejected by {by}", "{by} 已驳回"),
    "retried": ("Retried by {by}", "{by} 已重试"),
    "moved_on": ("The branch moved to {sha}; this card merged nothing", "分支已变为 {sha}，本卡片未合并任何内容"),
    "goes_on": ("The work goes on", "工作继续进行"),
    "released": ("No longer on hold", "已解除搁置"),
    "now_held": ("Put on hold", "已搁置"),
    "replaced": ("A newer card replaces this one", "已由更新的卡片取代"),
    "not_now": ("Not waiting for this approval now", "当前无需此项批准"),
    # Holds.
    "hold_title": ("Work{where} is on hold", "工作已暂缓{where}"),
    "lifted_title": ("Work{where} has resumed", "工作已恢复{where}"),
    "where": (" on {project}", "（{project}）"),
    "lifted_text": ("It was on hold from {since}.", "自 {since} 起曾暂缓。"),
    "hold_until": (
        "army tries again at {until}. Approved work still merges.",
        "army 将于 {until} 重试。已批准的改动照常合并。",
    ),
    "cause_usage_limit": ("Claude's usage limit is reached.", "已达到 Claude 的用量上限。"),
    "cause_quota": ("The rest of the subscription's window is kept for you.", "订阅的剩余额度留给你使用。"),
    "cause_login": (
        "Claude is not logged in. Log in again on army's machine.",
        "Claude 未登录，请在 army 所在的机器上重新登录。",
    ),
    "cause_api": ("Claude's API is out of reach.", "无法连接 Claude API。"),
    "cause_forge": ("The forge is out of reach.", "无法连接代码托管平台。"),
    "cause_forge_login": ("The forge does not accept army's token.", "代码托管平台不接受 army 的令牌。"),
    "cause_project": ("The project cannot be used as it is set up.", "项目按当前配置无法使用。"),
    "cause_task": ("army cannot work out this task's next step.", "army 无法确定此任务的下一步。"),
    "hold_each_tick": ("army keeps trying, and says when it works again.", "army 会持续重试，恢复后会通知你。"),
    "cause_disk": ("The disk is nearly full. Make room.", "磁盘将满，请清理空间。"),
    "cause_day_cap": ("Today's cap is reached.", "已达到今日上限。"),
    "cause_setup": (
        "The project's set-up fails on its base. Repair it there.",
        "项目的 setup 在基线分支上失败，请先修复。",
    ),
    "cause_machine": ("Agents cannot start. Run army doctor.", "智能体无法启动，请运行 army doctor。"),
    # Answers to taps.
    "stranger": (
        "You are not an approver. Your id is {person}: the operator can add it to FEISHU_APPROVERS.",
        "你不在审批人名单中。你的 id 是 {person}，可请管理员加入 FEISHU_APPROVERS。",
    ),
    "chat_id": ("This chat's id, for FEISHU_CHAT_ID, is {chat}", "本会话的 id（用于 FEISHU_CHAT_ID）是 {chat}"),
    "did_merge": ("Your approval of {sha} is recorded.", "已记录你对 {sha} 的批准。"),
    "did_other": ("Recorded. The card will show what happens.", "已记录，结果将显示在卡片上。"),
    "did_diff": ("The diff follows.", "diff 随后发出。"),
    "taken": (
        "Noted. army is busy; the card or a reply will say what happens.",
        "已收到。army 正忙，结果将显示在卡片或回复中。",
    ),
    "under_way": ("That tap is already being carried out.", "该操作已在处理中。"),
    "not_done": ("That did not go through", "操作未完成"),
    "not_finished": ("Recorded, but not finished; the next tick tries again", "已记录但尚未完成，下一轮将重试"),
    # The PM's chat.
    "thinking": ("Thinking…", "思考中…"),
    "status_line": (
        "{model} · {seconds:.0f} s · turns: {turns} · context: {context} · {cost}",
        "{model} · {seconds:.0f} 秒 · {turns} 轮 · 上下文 {context} · {cost}",
    ),
    "equivalent": ("{cost} API-equivalent", "折合 API {cost}"),
    "no_reply": ("The PM could not answer", "PM 未能回答"),
    "only_text": (
        "I can read only text. Ask a question, or send status, pause or resume.",
        "我只能阅读文字。可以直接提问，或发送：状态、暂停、恢复。",
    ),
    "late": (
        "This arrived {minutes} minutes late, so nothing was done. Send it again if it still holds.",
        "这条消息迟到了 {minutes} 分钟，因此未执行。如仍需要，请重新发送。",
    ),
    "cut_off": (
        "The bridge was restarted before it could answer. Send it again.",
        "回答之前 bridge 已重启，请重新发送。",
    ),
    "status": ("Status", "状态"),
    "no_tasks": ("No task is open.", "没有进行中的任务。"),
    "for_you": ("Waiting for you", "等你处理"),
    "in_hand": ("In hand", "进行中"),
    "holds": ("On hold", "暂缓"),
    "unreachable": ("As last seen, since the forge did not answer", "平台未响应，以下项目为最近一次所见"),
    "today": ("Today: {runs} runs, ${cost:.2f}", "今日：{runs} 次运行，${cost:.2f}"),
    "paused": ("army is paused. Send resume to go on.", "army 已暂停。发送“恢复”即可继续。"),
    "resumed": ("army is running again.", "army 已恢复运行。"),
    "propose_new": ("Proposed: a new issue in {project}", "建议：在 {project} 新建 issue"),
    "propose_start": ("Proposed: start {ref}", "建议：开始 {ref}"),
    "open_it": ("Open and start it", "新建并开始"),
    "start_it": ("Start it", "开始"),
    "confirm_proposal": ("Agents start on this text.", "智能体将按此内容开始工作。"),
    "started": ("{by} started {ref}.", "{by} 已启动 {ref}。"),
    "bad_proposal": ("The PM's proposal cannot be used", "PM 的建议无法使用"),
}

_ERRORS_IN_CHINESE = {
    "approval_stale": "卡片已过期：任务已有新的提交或内容。未记录，也未合并。",
    "card_stale": "卡片已过期：任务的状态已经变化。未做任何改动。",
    "already_approved": "已经批准过了。",
    "already_started": "这条建议已经执行过了。",
    "issue_changed": "该 issue 在建议之后被修改过，请重新询问 PM。",
    "paused": "army 已暂停，未做任何改动。请先发送“恢复”。",
    "ended": "任务已经结束。",
    "not_open": "任务已经结束。",
    "not_due": "任务当前不需要此操作，未做任何改动。",
    "no_reason": "请先在文本框中写明理由。",
    "no_text": "请先在文本框中写下回答。",
    "bad_tap": "无法识别这个按钮。",
}


@dataclass(frozen=True)
class Words:
    language: Language

    def __call__(self, phrase: str, /, **values: object) -> str:
        return PHRASES[phrase][self.language == "zh"].format(**values)

    def own(self, english: str) -> str:
        """A state or a reason, as the pipeline words it."""
        return say(self.language, english)

    def error(self, error: ArmyError) -> str:
        known = _ERRORS_IN_CHINESE.get(error.code) if self.language == "zh" else None
        return known or f"{error.message} {error.next}"
