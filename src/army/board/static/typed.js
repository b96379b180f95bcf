// What is typed into a dialog is kept for this tab until it has been sent: through Esc, Back and a reload.
import { on } from "./live.js";

const keyOf = (form) => `army typed ${form.action} ${form.elements.parent?.value ?? ""}`;

export function keep(form) {
  sessionStorage.setItem(keyOf(form), new URLSearchParams(new FormData(form)));
}

export function forget(form) {
  sessionStorage.removeItem(keyOf(form));
}

export function addSubtask(form) {
  const list = form.querySelector(".subtasks");
  list.append(form.querySelector("#subtask").content.cloneNode(true));
  return list.lastElementChild;
}

/** Hidden fields stay as the server gave them: they name the commit or the text that the dialog shows now. */
export function restore(form) {
  const typed = new URLSearchParams(sessionStorage.getItem(keyOf(form)) ?? "");
  if (!typed.size) return;
  // A new task keeps its key, so that sending it again opens it once. An edit of a text that has changed is dropped.
  if (new URL(form.action).pathname === "/new") form.elements.once.value = typed.get("once");
  if (form.elements.once && form.elements.once.value !== typed.get("once")) return;
  typed.getAll("subtask_title").forEach(() => addSubtask(form));
  const offered = [...form.querySelectorAll("[name=after]")].map((box) => box.value);
  for (const task of typed.getAll("after").filter((each) => !offered.includes(each))) {
    const choice = form.querySelector("#choice").content.cloneNode(true);
    choice.querySelector("input").value = choice.querySelector(".ref").textContent = task;
    form.querySelector(".choices").append(choice);
  }
  for (const name of new Set([...form.elements].map((field) => field.name).filter(Boolean))) {
    const values = typed.getAll(name);
    form.querySelectorAll(`[name=${name}]:not([type=hidden])`).forEach((field, number) => {
      if (field.type === "checkbox") field.checked = values.includes(field.value);
      else field.value = values[number] ?? field.value;
    });
  }
}

on("input", "dialog form", keep);
