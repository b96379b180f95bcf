PRAGMA user_version = 1;
BEGIN;
CREATE TABLE issues (project TEXT, number INTEGER, path TEXT, key TEXT, title TEXT, body TEXT, author TEXT,
        created_at REAL, progress TEXT DEFAULT 'open', PRIMARY KEY (project, number), UNIQUE (project, key));
CREATE INDEX issues_by_path ON issues (path, number);
CREATE TABLE pulls (project TEXT, number INTEGER, branch TEXT, base TEXT, title TEXT, body TEXT,
        state TEXT DEFAULT 'open', head TEXT, merge_sha TEXT, PRIMARY KEY (project, number));
CREATE INDEX pulls_by_branch ON pulls (project, branch, number);
CREATE TABLE labels (project TEXT, number INTEGER, name TEXT, removed_by TEXT,
        PRIMARY KEY (project, number, name));
CREATE INDEX labels_by_name ON labels (project, name, removed_by);
CREATE TABLE comments (id INTEGER PRIMARY KEY, project TEXT, number INTEGER, key TEXT, author TEXT, body TEXT,
        at REAL, edited INTEGER DEFAULT 0, UNIQUE (project, number, key));
CREATE TABLE default_branches (project TEXT PRIMARY KEY, branch TEXT);
INSERT INTO issues VALUES ('shop', 1, '@ROOT@/shop', 'fe4aa5938b446226', 'done', 'Add a part. 请加上。', 'mei', 1781222352.7852907, 'done');
INSERT INTO issues VALUES ('shop', 2, '@ROOT@/shop', '91ac1204cefb66bd', 'cancelled', 'Add a part. 请加上。', 'mei', 1781222353.950358, 'open');
INSERT INTO issues VALUES ('shop', 3, '@ROOT@/shop', '5c6b93ca610f56ef', 'awaits its merge approval', 'Add a part. 请加上。', 'mei', 1781222354.161944, 'open');
INSERT INTO issues VALUES ('shop', 4, '@ROOT@/shop', 'aef80db1a376407f', 'approved and not merged', 'Add a part. 请加上。', 'mei', 1781222354.8025913, 'open');
INSERT INTO issues VALUES ('shop', 5, '@ROOT@/shop', '787843e87124312e', 'the PM asks', 'Add a part. 请加上。', 'mei', 1781222355.2497444, 'open');
INSERT INTO issues VALUES ('shop', 6, '@ROOT@/shop', '4073b389b0ad69f4', 'the worker asks', 'Add a part. 请加上。', 'mei', 1781222355.348691, 'open');
INSERT INTO issues VALUES ('shop', 7, '@ROOT@/shop', 'd3c02f41b5334041', 'held by a person', 'Add a part. 请加上。', 'mei', 1781222355.5450747, 'open');
INSERT INTO issues VALUES ('shop', 8, '@ROOT@/shop', '7f4484aeb7136975', 'out of attempts', 'Add a part. 请加上。', 'mei', 1781222355.675756, 'open');
INSERT INTO issues VALUES ('shop', 9, '@ROOT@/shop', '81704e08005ea7ba', 'due for review', 'Add a part. 请加上。', 'mei', 1781222356.0232074, 'open');
INSERT INTO issues VALUES ('shop', 10, '@ROOT@/shop', 'e54d116f280f80bc', 'rejected', 'Add a part. 请加上。', 'mei', 1781222356.3414674, 'open');
INSERT INTO issues VALUES ('shop', 11, '@ROOT@/shop', '02962f7e2d3fd82d', 'red line', 'Add a part. 请加上。', 'mei', 1781222356.798129, 'open');
INSERT INTO issues VALUES ('shop', 12, '@ROOT@/shop', '155cbd7c18252e21', 'draft', '', 'mei', 1781222356.8481345, 'open');
INSERT INTO issues VALUES ('shop', 13, '@ROOT@/shop', '019f718c4c11e06b', 'plan awaits approval', 'Add a part. 请加上。', 'mei', 1781222356.8605893, 'open');
INSERT INTO issues VALUES ('shop', 14, '@ROOT@/shop', '20260611-235916-pm-fa0e68-1', 'first of a drafted plan', 'Do first of a drafted plan.', 'mei', 1781222356.9417918, 'open');
INSERT INTO issues VALUES ('shop', 15, '@ROOT@/shop', 'e9b39ac281236cc6', 'plan under way', 'Add a part. 请加上。', 'mei', 1781222357.040469, 'open');
INSERT INTO issues VALUES ('shop', 16, '@ROOT@/shop', '20260611-235917-pm-0f10de-1', 'first subtask', 'Do first subtask.', 'mei', 1781222357.1743596, 'done');
INSERT INTO issues VALUES ('shop', 17, '@ROOT@/shop', '20260611-235917-pm-0f10de-2', 'second subtask', 'Do second subtask.', 'mei', 1781222357.1994882, 'open');
INSERT INTO issues VALUES ('shop', 18, '@ROOT@/shop', '20260611-235917-pm-0f10de-3', 'third subtask', 'Do third subtask.', 'mei', 1781222357.2172828, 'open');
INSERT INTO issues VALUES ('shop', 19, '@ROOT@/shop', 'f2ee65f3f2c3e9b9', 'paused with saved work', 'Add a part. 请加上。', 'mei', 1781222358.076488, 'open');
INSERT INTO issues VALUES ('shop', 20, '@ROOT@/shop', 'b191a73e4ee46e48', 'submitted and not pushed', 'Add a part. 请加上。', 'mei', 1781222359.2811081, 'open');
INSERT INTO issues VALUES ('shop', 21, '@ROOT@/shop', '47e9b69130796525', 'claimed by an attached agent', 'Add a part. 请加上。', 'mei', 1781222359.4997876, 'open');
INSERT INTO issues VALUES ('shop', 22, '@ROOT@/shop', '6631472e29a3701b', 'meets the usage limit', 'Add a part. 请加上。', 'mei', 1781222359.8243375, 'open');
INSERT INTO issues VALUES ('shop', 23, '@ROOT@/shop', 'de125e6553e62489', 'new', 'Add a part.', 'mei', 1781222359.9728277, 'open');
INSERT INTO pulls VALUES ('shop', 1000001, 'army/issue-1', 'main', 'done', 'Closes #1

Added the part.

**Criteria**
1. [x] The part is there

**Proof for 678ad2f76b86e857c4eb01308eb308750bd2d9b1**
- ✅ army ran `for file in tests/*.sh; do sh "$file" || exit 1; done`: exit 0 in 0.0 s
- ✅ Its tests fail without the fix

<details><summary>The end of the test log</summary>

    $ for file in tests/*.sh; do sh "$file" || exit 1; done
    [exit 0]

</details>

**Auditor: LGTM.** It does what was asked.', 'merged', '678ad2f76b86e857c4eb01308eb308750bd2d9b1', '6236625ebaa79d34a95ae65d43115596c14ef25a');
INSERT INTO pulls VALUES ('shop', 1000002, 'army/issue-3', 'main', 'awaits its merge approval', 'Closes #3

Added the part.

**Criteria**
1. [x] The part is there

**Proof for 542af68cdaf0f80e63bfe0beda945707b62c42b6**
- ✅ army ran `for file in tests/*.sh; do sh "$file" || exit 1; done`: exit 0 in 0.0 s
- ✅ Its tests fail without the fix

<details><summary>The end of the test log</summary>

    $ for file in tests/*.sh; do sh "$file" || exit 1; done
    [exit 0]

</details>

**Auditor: LGTM.** It does what was asked.', 'open', '542af68cdaf0f80e63bfe0beda945707b62c42b6', NULL);
INSERT INTO pulls VALUES ('shop', 1000003, 'army/issue-4', 'main', 'approved and not merged', 'Closes #4

Added the part.

**Criteria**
1. [x] The part is there

**Proof for 2b7765720f3d49ca08d3f8e0fff09eb30cb6f4bf**
- ✅ army ran `for file in tests/*.sh; do sh "$file" || exit 1; done`: exit 0 in 0.0 s
- ✅ Its tests fail without the fix

<details><summary>The end of the test log</summary>

    $ for file in tests/*.sh; do sh "$file" || exit 1; done
    [exit 0]

</details>

**Auditor: LGTM.** It does what was asked.', 'open', '2b7765720f3d49ca08d3f8e0fff09eb30cb6f4bf', NULL);
INSERT INTO pulls VALUES ('shop', 1000004, 'army/issue-9', 'main', 'due for review', 'Closes #9

Added the part.

**Criteria**
1. [ ] The part is there

**Proof for 3d090f105fd2bd3a671dc62df2c4cf8dabebb576**
- ✅ army ran `for file in tests/*.sh; do sh "$file" || exit 1; done`: exit 0 in 0.0 s
- ✅ Its tests fail without the fix

<details><summary>The end of the test log</summary>

    $ for file in tests/*.sh; do sh "$file" || exit 1; done
    [exit 0]

</details>', 'open', '3d090f105fd2bd3a671dc62df2c4cf8dabebb576', NULL);
INSERT INTO pulls VALUES ('shop', 1000005, 'army/issue-10', 'main', 'rejected', 'Closes #10

Added the part.

**Criteria**
1. [x] The part is there

**Proof for 578075da3c898140da4fe9df2ebec8ebbed8820e**
- ✅ army ran `for file in tests/*.sh; do sh "$file" || exit 1; done`: exit 0 in 0.0 s
- ✅ Its tests fail without the fix

<details><summary>The end of the test log</summary>

    $ for file in tests/*.sh; do sh "$file" || exit 1; done
    [exit 0]

</details>

**Auditor: LGTM.** It does what was asked.', 'open', '578075da3c898140da4fe9df2ebec8ebbed8820e', NULL);
INSERT INTO pulls VALUES ('shop', 1000006, 'army/issue-16', 'army/plan-15', 'first subtask', 'Closes #16

Added the part.

**Criteria**
1. [ ] first subtask is done

**Proof for 9e9bab8df1fccf26ec8a7c3d3b7c1a66a3f6c485**
- ✅ army ran `for file in tests/*.sh; do sh "$file" || exit 1; done`: exit 0 in 0.0 s
- ✅ Its tests fail without the fix

<details><summary>The end of the test log</summary>

    $ for file in tests/*.sh; do sh "$file" || exit 1; done
    [exit 0]

</details>', 'merged', '9e9bab8df1fccf26ec8a7c3d3b7c1a66a3f6c485', 'e5f2b743536c040e1f5283bb214a8783fe75ca47');
INSERT INTO labels VALUES ('shop', 1, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 1, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 1, 'army/in-progress', 'mei');
INSERT INTO labels VALUES ('shop', 1, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 1, 'army/review', 'mei');
INSERT INTO labels VALUES ('shop', 1, 'army/awaiting-approval', 'mei');
INSERT INTO labels VALUES ('shop', 1000001, 'army/audited', NULL);
INSERT INTO labels VALUES ('shop', 1, 'army/done', NULL);
INSERT INTO labels VALUES ('shop', 2, 'auto-eligible', 'mei');
INSERT INTO labels VALUES ('shop', 2, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 2, 'army/ready', 'mei');
INSERT INTO labels VALUES ('shop', 2, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 2, 'army/cancelled', NULL);
INSERT INTO labels VALUES ('shop', 3, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 3, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 3, 'army/in-progress', 'mei');
INSERT INTO labels VALUES ('shop', 3, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 3, 'army/review', 'mei');
INSERT INTO labels VALUES ('shop', 3, 'army/awaiting-approval', NULL);
INSERT INTO labels VALUES ('shop', 1000002, 'army/audited', NULL);
INSERT INTO labels VALUES ('shop', 4, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 4, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 4, 'army/in-progress', 'mei');
INSERT INTO labels VALUES ('shop', 4, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 4, 'army/review', 'mei');
INSERT INTO labels VALUES ('shop', 4, 'army/awaiting-approval', NULL);
INSERT INTO labels VALUES ('shop', 1000003, 'army/audited', NULL);
INSERT INTO labels VALUES ('shop', 5, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 5, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 5, 'army/blocked', NULL);
INSERT INTO labels VALUES ('shop', 6, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 6, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 6, 'army/in-progress', 'mei');
INSERT INTO labels VALUES ('shop', 6, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 6, 'army/blocked', NULL);
INSERT INTO labels VALUES ('shop', 7, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 7, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 7, 'army/ready', 'mei');
INSERT INTO labels VALUES ('shop', 7, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 7, 'army/hold', NULL);
INSERT INTO labels VALUES ('shop', 7, 'army/held', NULL);
INSERT INTO labels VALUES ('shop', 8, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 8, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 8, 'army/in-progress', 'mei');
INSERT INTO labels VALUES ('shop', 8, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 8, 'army/blocked', NULL);
INSERT INTO labels VALUES ('shop', 9, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 9, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 9, 'army/in-progress', 'mei');
INSERT INTO labels VALUES ('shop', 9, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 9, 'army/review', NULL);
INSERT INTO labels VALUES ('shop', 10, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 10, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 10, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 10, 'army/review', 'mei');
INSERT INTO labels VALUES ('shop', 10, 'army/awaiting-approval', 'mei');
INSERT INTO labels VALUES ('shop', 1000005, 'army/audited', NULL);
INSERT INTO labels VALUES ('shop', 10, 'army/in-progress', NULL);
INSERT INTO labels VALUES ('shop', 11, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 11, 'red-line', NULL);
INSERT INTO labels VALUES ('shop', 11, 'army/awaiting-approval', NULL);
INSERT INTO labels VALUES ('shop', 13, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 13, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 13, 'army/awaiting-approval', NULL);
INSERT INTO labels VALUES ('shop', 14, 'army/draft', NULL);
INSERT INTO labels VALUES ('shop', 15, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 15, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 15, 'army/awaiting-approval', 'mei');
INSERT INTO labels VALUES ('shop', 16, 'army/draft', 'mei');
INSERT INTO labels VALUES ('shop', 17, 'army/draft', 'mei');
INSERT INTO labels VALUES ('shop', 18, 'army/draft', 'mei');
INSERT INTO labels VALUES ('shop', 15, 'army/in-progress', NULL);
INSERT INTO labels VALUES ('shop', 15, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 16, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 16, 'army/ready', 'mei');
INSERT INTO labels VALUES ('shop', 16, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 17, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 17, 'army/ready', NULL);
INSERT INTO labels VALUES ('shop', 17, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 18, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 18, 'army/ready', NULL);
INSERT INTO labels VALUES ('shop', 18, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 16, 'army/in-progress', 'mei');
INSERT INTO labels VALUES ('shop', 16, 'army/review', 'mei');
INSERT INTO labels VALUES ('shop', 16, 'army/done', NULL);
INSERT INTO labels VALUES ('shop', 19, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 19, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 19, 'army/ready', 'mei');
INSERT INTO labels VALUES ('shop', 19, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 19, 'army/in-progress', NULL);
INSERT INTO labels VALUES ('shop', 20, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 20, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 20, 'army/ready', 'mei');
INSERT INTO labels VALUES ('shop', 20, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 20, 'army/in-progress', NULL);
INSERT INTO labels VALUES ('shop', 21, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 21, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 21, 'army/ready', 'mei');
INSERT INTO labels VALUES ('shop', 21, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 21, 'army/in-progress', NULL);
INSERT INTO labels VALUES ('shop', 22, 'auto-eligible', NULL);
INSERT INTO labels VALUES ('shop', 22, 'army/triage', 'mei');
INSERT INTO labels VALUES ('shop', 22, 'army/triaged', NULL);
INSERT INTO labels VALUES ('shop', 22, 'army/in-progress', 'mei');
INSERT INTO labels VALUES ('shop', 22, 'army/ready', NULL);
INSERT INTO labels VALUES ('shop', 23, 'auto-eligible', NULL);
INSERT INTO comments VALUES (1, 'shop', 1, 'status', 'army', '**army: done.** Merged into main

**Triage.** total() takes absolute values.

**Criteria**
1. [x] The part is there

Round 1', 1781222352.8827136, 1);
INSERT INTO comments VALUES (2, 'shop', 2, 'status', 'army', '**army: cancelled.** Mei cancelled it

**Triage.** total() takes absolute values.

**Criteria**
1. [ ] The part is there', 1781222353.997165, 1);
INSERT INTO comments VALUES (3, 'shop', 3, 'status', 'army', '**army: awaiting-approval.** Next is a person: approve merging 542af68 into main

To decide here, comment `/army approve 542af68cdaf0` or `/army reject REASON`.

**Triage.** total() takes absolute values.

**Criteria**
1. [x] The part is there

Round 1', 1781222354.1984096, 1);
INSERT INTO comments VALUES (4, 'shop', 4, 'status', 'army', '**army: awaiting-approval.** Next is a person: approve merging 2b77657 into main

To decide here, comment `/army approve 2b7765720f3d` or `/army reject REASON`.

**Triage.** total() takes absolute values.

**Criteria**
1. [x] The part is there

Round 1', 1781222354.8304558, 1);
INSERT INTO comments VALUES (5, 'shop', 5, 'status', 'army', '**army: blocked.** Next is a person: the PM asks: Which part?

Answer in a comment, or edit the issue.', 1781222355.2718887, 1);
INSERT INTO comments VALUES (6, 'shop', 6, 'status', 'army', '**army: blocked.** Next is a person: the worker asks: Which colour?

Answer in a comment, or edit the issue.

**Triage.** total() takes absolute values.

**Criteria**
1. [ ] The part is there', 1781222355.3763335, 1);
INSERT INTO comments VALUES (7, 'shop', 7, 'status', 'army', '**army: held.** Next is a person: it is on hold

When it may go on, comment `/army retry`, with a note if you like.

**Triage.** total() takes absolute values.

**Criteria**
1. [ ] The part is there', 1781222355.569844, 1);
INSERT INTO comments VALUES (8, 'shop', 8, 'status', 'army', '**army: blocked.** Next is a person: the worker failed 3 times: it gave no structured output

When it may go on, comment `/army retry`, with a note if you like.

**Triage.** total() takes absolute values.

**Criteria**
1. [ ] The part is there', 1781222355.701905, 1);
INSERT INTO comments VALUES (9, 'shop', 9, 'status', 'army', '**army: review.** Next is the auditor: its head has not been reviewed

**Triage.** total() takes absolute values.

**Criteria**
1. [ ] The part is there

Round 1', 1781222356.0477662, 1);
INSERT INTO comments VALUES (10, 'shop', 10, 'status', 'army', '**army: in-progress.** Next is the worker: there is feedback: Name it in Chinese too.

**Triage.** total() takes absolute values.

**Criteria**
1. [x] The part is there

Round 2', 1781222356.363964, 1);
INSERT INTO comments VALUES (11, 'shop', 11, 'status', 'army', '**army: awaiting-approval.** Next is a person: it is labelled red-line: approve it before any work starts

To decide here, comment `/army approve acbc38c9aaef` or `/army reject REASON`.', 1781222356.8188126, 0);
INSERT INTO comments VALUES (12, 'shop', 13, 'status', 'army', '**army: awaiting-approval.** Next is a person: the plan is drafted: approve its 1 subtasks as a whole

To decide here, comment `/army approve a2a3d9d53fa9` or `/army reject REASON`.

**Triage.** Too big for one change.

**Criteria**
1. [ ] It all works

**Subtasks**
- #14 (open): first of a drafted plan', 1781222356.890161, 1);
INSERT INTO comments VALUES (13, 'shop', 14, 'status', 'army', '**army: draft.** Next is army: a person must approve plan shop#13

**Criteria**
1. [ ] first of a drafted plan is done', 1781222356.9881032, 0);
INSERT INTO comments VALUES (14, 'shop', 15, 'status', 'army', '**army: in-progress.** Next is army: it waits for shop#17, shop#18

**Triage.** Too big for one change.

**Criteria**
1. [ ] It all works

**Subtasks**
- #16 (done): first subtask
- #17 (open): second subtask
- #18 (open): third subtask', 1781222357.0862174, 1);
INSERT INTO comments VALUES (15, 'shop', 16, 'status', 'army', '**army: done.** Merged into army/plan-15

**Criteria**
1. [x] first subtask is done

Round 1', 1781222357.2636209, 1);
INSERT INTO comments VALUES (16, 'shop', 17, 'status', 'army', '**army: ready.** Next is the worker: it has no commit yet

**Criteria**
1. [ ] second subtask is done

Round 1', 1781222357.2892973, 1);
INSERT INTO comments VALUES (17, 'shop', 18, 'status', 'army', '**army: ready.** Next is army: it waits for shop#17

**Criteria**
1. [ ] third subtask is done', 1781222357.3176703, 1);
INSERT INTO comments VALUES (18, 'shop', 19, 'status', 'army', '**army: in-progress.** Next is the worker: the worker is on it

**Triage.** total() takes absolute values.

**Criteria**
1. [ ] The part is there

Round 1', 1781222358.1072001, 1);
INSERT INTO comments VALUES (19, 'shop', 20, 'status', 'army', '**army: in-progress.** Next is the worker: the worker is on it

**Triage.** total() takes absolute values.

**Criteria**
1. [ ] The part is there

Round 1', 1781222359.3076582, 1);
INSERT INTO comments VALUES (20, 'shop', 21, 'status', 'army', '**army: in-progress.** Next is the worker: lin is on it

**Triage.** total() takes absolute values.

**Criteria**
1. [ ] The part is there

Round 1', 1781222359.5366313, 1);
INSERT INTO comments VALUES (21, 'shop', 22, 'status', 'army', '**army: ready.** Next is the worker: it has no commit yet

**Triage.** total() takes absolute values.

**Criteria**
1. [ ] The part is there

Round 1', 1781222359.8476825, 1);
INSERT INTO default_branches VALUES ('shop', 'main');
COMMIT;
