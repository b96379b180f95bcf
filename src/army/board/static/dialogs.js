// A dialog lies outside what is kept current: it sends the commit that it showed, and typed text stays.
import { dropSent, putInto, showIn } from "./drafts.js";
import { debounced, load, on, refresh, request } from "./live.js";
import { addSubtask, forget, keep, restore } from "./typed.js";

const dialog = document.getElementById("dialog");
const toast = document.getElementById("toast");
let fading;

function say(text) {
  toast.textContent = text;
  toast.hidden = false;
  clearTimeout(fading);
  fading = setTimeout(() => (toast.hidden = true), 7000);
}

function show(content) {
  dialog.replaceChildren(content);
  dialog.showModal();
}

async function ask(url) {
  const part = (await load(url)).getElementById("part");
  if (!part.matches("form")) {
    say(part.textContent);
    return refresh();
  }
  restore(part);
  showIn(part);
  show(part);
}

async function post(url, body) {
  const response = await request(url, { method: "POST", body });
  const isJson = response.headers.get("content-type")?.includes("json");
  const answer = isJson ? await response.json() : { message: await response.text(), next: "" };
  if (!response.ok) throw new Error(`${answer.message} ${answer.next}`);
  return answer;
}

// The second click of a double click, or a held key, lands on whatever the first has put there: a dialog's own button.
const ACTS = "[data-ask], [data-post], dialog footer button";
function swallow(event) {
  if (!(event.detail > 1 || (event.repeat && event.key === "Enter")) || !event.target.closest?.(ACTS)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}
for (const type of ["click", "keydown"]) document.addEventListener(type, swallow, true);

on("click", "[data-ask]", (button) => ask(button.dataset.ask).catch((error) => say(error.message)));
on("click", "[data-post]:not([aria-disabled=true])", (button) => post(button.dataset.post).then(refresh, (error) => say(error.message)));
on("click", "[data-show]", (button) => show(document.getElementById(button.dataset.show).content.cloneNode(true)));
on("click", "[data-close]", () => dialog.close());

on("submit", "dialog form", async (form, event) => {
  event.preventDefault();
  const button = form.querySelector("footer button:last-child");
  if (button.ariaBusy) return;
  button.ariaBusy = "true"; // Not `disabled`, which would drop the focus.
  putInto(form);
  try {
    const answer = await post(form.action, new URLSearchParams(new FormData(form)));
    forget(form);
    dropSent(form);
    if (form.isConnected) dialog.close();
    if (answer.go) return location.assign(answer.go);
    if (answer.said) say(answer.said);
  } catch (error) {
    if (dialog.open && form.isConnected) form.querySelector(".refusal").textContent = error.message;
    else say(error.message);
  } finally {
    button.ariaBusy = null;
  }
  refresh();
});

on("keydown", "dialog form", (form, event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  if (event.ctrlKey || event.metaKey) form.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.target.matches("[data-suggest], [name^=subtask]:not(textarea)")) event.preventDefault();
});

on("click", "[data-add-subtask]", (button) => addSubtask(button.form).querySelector("input").focus());

on("click", "[data-remove-subtask]", (button) => {
  const row = button.closest("li");
  const gone = [...row.parentElement.children].indexOf(row) + 1;
  // The rows below move up, so the numbers that name them must as well.
  for (const field of row.parentElement.querySelectorAll("[name=subtask_after]")) {
    const numbers = (field.value.match(/\d+/g) ?? []).map(Number).filter((number) => number !== gone);
    field.value = numbers.map((number) => number - (number > gone)).join(", ");
  }
  const { form } = button;
  form.querySelector("[data-add-subtask]").focus();
  row.remove();
  keep(form);
});

const suggest = debounced(async (input) => {
  const sought = input.value;
  const found = await load(`/suggestions?${new URLSearchParams({ q: sought })}`).catch(() => null);
  if (!found || input.value !== sought) return;
  const choices = input.closest(".picker").querySelector(".choices");
  for (const box of choices.querySelectorAll("input:not(:checked)")) box.parentElement.remove();
  const chosen = [...choices.querySelectorAll("input")].map((box) => box.value);
  for (const box of found.querySelectorAll(".choice input")) if (!chosen.includes(box.value)) choices.append(box.parentElement);
});
on("input", "[data-suggest]", suggest);
on("focusin", "[data-suggest]", suggest);
