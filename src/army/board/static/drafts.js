// Comments on lines stay in this browser until they are sent as one rejection. Each keystroke is saved.
import { on } from "./live.js";

const keyOf = (task) => `army comments ${task}`;
export const draftsOf = (task) => JSON.parse(localStorage.getItem(keyOf(task)) ?? "[]");
const announce = () => document.dispatchEvent(new Event("drafts"));

function store(task, drafts) {
  if (drafts.length) localStorage.setItem(keyOf(task), JSON.stringify(drafts));
  else localStorage.removeItem(keyOf(task));
  announce();
}

/** A comment without text is no comment. */
export function save(task, draft) {
  const others = draftsOf(task).filter((each) => each.id !== draft.id);
  store(task, [...others, draft].filter((each) => each.text.trim()).sort((a, b) => a.id - b.id));
}

export function editorFor(task, draft) {
  const editor = document.getElementById("draft").content.firstElementChild.cloneNode(true);
  Object.assign(editor, { task, draft });
  editor.querySelector("b").textContent = `${draft.path}:${draft.first}${draft.last === draft.first ? "" : `-${draft.last}`}`;
  editor.querySelector("textarea").value = draft.text;
  return editor;
}

on("input", ".draft", (editor, event) => {
  editor.draft.text = event.target.value;
  save(editor.task, editor.draft);
});

on("click", "[data-draft-remove]", (button) => {
  const editor = button.closest(".draft");
  (editor.line?.querySelector("button") ?? button.form.elements.text).focus();
  editor.remove();
  save(editor.task, { ...editor.draft, text: "" });
});

/** A rejection's dialog lists them, to be changed once more. An approval's warns of them. */
export function showIn(form) {
  const place = form.querySelector("[data-drafts]");
  if (!place) return;
  const task = place.dataset.drafts;
  place.hidden = !draftsOf(task).length;
  if (!form.elements.comments || place.hidden) return;
  place.append(...draftsOf(task).map((draft) => editorFor(task, draft)));
  form.elements.text.required = false;
}

/** Exactly what the dialog shows is sent. */
export function putInto(form) {
  const shown = [...form.querySelectorAll(".draft")].map((editor) => editor.draft).filter((each) => each.text.trim());
  if (form.elements.comments) form.elements.comments.value = JSON.stringify(shown);
}

export function dropSent(form) {
  const task = form.querySelector("[data-drafts]")?.dataset.drafts;
  if (!task) return;
  const sent = form.elements.comments && JSON.parse(form.elements.comments.value).map((each) => each.id);
  store(task, sent ? draftsOf(task).filter((each) => !sent.includes(each.id)) : []);
}

function count() {
  const bar = document.getElementById("review");
  const unsent = bar ? draftsOf(bar.dataset.task).length : 0;
  if (bar) document.getElementById("unsent").textContent = unsent || "";
}

for (const type of ["drafts", "drawn"]) document.addEventListener(type, count);
addEventListener("storage", announce); // Another tab's.
addEventListener("pageshow", announce);
