// A diff's viewed marks, and choosing the lines to comment on, by pointer or by keyboard.
import { draftsOf, editorFor, save } from "./drafts.js";
import { on, remember } from "./live.js";

const MARKERS = { add: "+", del: "-", same: " " };
const NUMBER = ".diff [data-line] > button";
const lineOf = (element) => element.closest("[data-line]");
const viewedKey = (diff) => `army viewed ${diff.dataset.task}`;
const viewedIn = (diff) => new Set(JSON.parse(localStorage.getItem(viewedKey(diff)) ?? "[]"));
let anchor = null; // The line that a range began at.

/** Side by side, a range and the arrow keys stay on one side. */
function linesBeside(line) {
  const code = line.parentElement;
  return [...code.querySelectorAll(code.matches(".split") ? `[data-side=${line.dataset.side}]` : "[data-line]")];
}

function unselect() {
  for (const each of document.querySelectorAll(".selected")) each.classList.remove("selected");
}

function select(line, extend) {
  const lines = linesBeside(line);
  if (!extend || !lines.includes(anchor)) anchor = line;
  const [from, to] = [lines.indexOf(anchor), lines.indexOf(line)].sort((a, b) => a - b);
  unselect();
  const chosen = lines.slice(from, to + 1);
  for (const each of chosen) each.classList.add("selected");
  return chosen;
}

function place(editor, line) {
  editor.line = line;
  const isLeft = line.parentElement.matches(".split") && line.dataset.side === "old";
  (isLeft ? line.nextElementSibling : line).after(editor);
  return editor;
}

function comment(lines) {
  const { task, sha, old } = lines[0].closest(".diff").dataset;
  if (document.getElementById("review")?.dataset.sha !== sha) return;
  for (const editor of document.querySelectorAll(".diff .draft")) if (!editor.draft.text.trim()) editor.remove();
  const side = lines.some((line) => line.dataset.side === "new") ? "new" : "old";
  const numbered = lines.filter((line) => line.dataset.side === side);
  const [first, last] = [numbered[0], numbered.at(-1)].map((line) => Number(line.dataset.line));
  const code = lines.map((line) => MARKERS[line.classList[0]] + line.querySelector("code").textContent).join("\n");
  const { path } = lines[0].closest("[data-path]").dataset;
  const draft = { id: Date.now(), sha, old, path, side, first, last, code, text: "" };
  place(editorFor(task, draft), numbered.at(-1)).querySelector("textarea").focus();
}

on("pointerdown", NUMBER, (button, event) => select(lineOf(button), event.shiftKey));
on("pointerover", ".diff [data-line]", (line, event) => {
  if (event.buttons === 1 && anchor?.querySelector("button:active") && linesBeside(anchor).includes(line)) select(line, true);
});
// A drag's click goes to what its two ends have in common. Enter on a number is a click too.
on("click", ".diff .code", (code, event) => {
  const chosen = [...code.querySelectorAll(".selected")];
  if (event.target.matches(NUMBER)) comment(chosen.includes(lineOf(event.target)) ? chosen : select(lineOf(event.target), false));
  else if (event.target === code && chosen.length > 1) comment(chosen);
});

on("keydown", NUMBER, (button, event) => {
  const line = lineOf(button);
  const lines = linesBeside(line);
  const across = line.parentElement.matches(".split") && { ArrowLeft: ["old", line.previousElementSibling], ArrowRight: ["new", line.nextElementSibling] }[event.key];
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const next = by ? lines[lines.indexOf(line) + by] : across && across[0] !== line.dataset.side && across[1];
  if (!next?.dataset?.line) return;
  event.preventDefault();
  if (!line.matches(".selected")) anchor = line;
  select(next, event.shiftKey);
  next.querySelector("button").focus();
});

// Tab stops once in each file, at the line that was last used.
on("focusin", NUMBER, (button) => {
  button.closest(".code").querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
  button.tabIndex = 0;
});

function finish(editor) {
  editor.line.querySelector("button").focus();
  editor.classList.add("saved");
  unselect();
  if (!editor.draft.text.trim()) editor.remove();
  save(editor.task, editor.draft);
}

on("click", ".diff [data-draft-done]", (button) => finish(button.closest(".draft")));
on("input", ".diff .draft", (editor) => editor.classList.remove("saved"));
on("keydown", ".diff .draft", (editor, event) => {
  if (!event.isComposing && (event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey)))) finish(editor);
});

on("change", "[data-viewed]", (box) => {
  const diff = box.closest(".diff");
  const viewed = viewedIn(diff);
  viewed[box.checked ? "add" : "delete"](box.closest("[data-digest]").dataset.digest);
  localStorage.setItem(viewedKey(diff), JSON.stringify([...viewed]));
  draw();
  box.scrollIntoView({ block: "nearest" });
});

on("click", "[data-layout]", (link) => remember("layout", link.dataset.layout));

function drawDrafts(diff) {
  const { task, sha, old } = diff.dataset;
  const drafts = draftsOf(task).filter((each) => each.sha === sha && (each.side === "new" || each.old === old));
  const files = [...diff.querySelectorAll("[data-path]")];
  const current = new Set();
  for (const editor of diff.querySelectorAll(".draft")) {
    const stored = drafts.find((each) => each.id === editor.draft.id);
    if ((stored?.text.trim() ?? "") === editor.draft.text.trim()) current.add(editor.draft.id);
    else editor.remove();
  }
  for (const draft of drafts.filter((each) => !current.has(each.id))) {
    const file = files.find((each) => each.dataset.path === draft.path);
    const line = file?.querySelector(`[data-side=${draft.side}][data-line="${draft.last}"]`);
    if (line) place(editorFor(task, draft), line).classList.add("saved");
  }
}

function draw() {
  for (const diff of document.querySelectorAll(".diff")) {
    const viewed = viewedIn(diff);
    for (const each of diff.querySelectorAll("[data-digest]")) each.classList.toggle("viewed", viewed.has(each.dataset.digest));
    for (const box of diff.querySelectorAll("[data-viewed]")) box.checked = Boolean(box.closest(".viewed"));
    for (const code of diff.querySelectorAll(".code")) {
      if (!code.querySelector("[tabindex='0']")) code.querySelector("[data-line] > button")?.setAttribute("tabindex", "0");
    }
    diff.classList.toggle("takes-comments", document.getElementById("review")?.dataset.sha === diff.dataset.sha);
    drawDrafts(diff);
  }
}

for (const type of ["drafts", "drawn"]) document.addEventListener(type, draw);
