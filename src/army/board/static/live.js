// When the server says that something changed, fetch this page again and change only what differs.
const app = document.getElementById("app");

export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

export function debounced(action) {
  let timer;
  return (element) => {
    clearTimeout(timer);
    timer = setTimeout(action, 120, element);
  };
}

export function remember(name, value) {
  document.cookie = `army_${name}=${value}; Path=/; Max-Age=31536000; SameSite=Lax`;
}

function showTrouble(which) {
  for (const id of ["offline", "locked"]) document.getElementById(id).hidden = id !== which;
}

/** Throws what to tell the person, if the board cannot be reached. */
export async function request(url, options) {
  const response = await fetch(url, options).catch(() => null);
  const trouble = !response ? "offline" : response.status === 401 ? "locked" : null;
  showTrouble(trouble);
  if (trouble) throw new Error(document.getElementById(trouble).textContent);
  return response;
}

export async function load(url) {
  const response = await request(url);
  if (response.status >= 500) throw new Error(`${response.status}: ${await response.text()}`);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Patching in place keeps the focus, the scrolling, a selection and what is folded.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-own") || (old.dataset.src && old.dataset.src === fresh.dataset.src)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let match = next;
    while (child.id && match && match.id !== child.id) match = match.nextSibling;
    if (match && match.nodeName === child.nodeName && match.id === child.id) {
      while (next !== match) next = dropped(next);
      next = match.nextSibling;
      morph(match, child);
    } else old.insertBefore(child, next);
  }
  while (next) next = dropped(next);
}

function dropped(node) {
  const after = node.nextSibling;
  node.remove();
  return after;
}

let running = false;
let wanted = false;

export async function refresh() {
  wanted = true;
  if (running) return;
  running = true;
  try {
    while (wanted) {
      wanted = false;
      const page = await load(location.href);
      const fresh = page.getElementById("app");
      if (!fresh || app.querySelector(".dragging")) continue; // The drag's end refreshes.
      const focused = document.activeElement;
      morph(app, fresh);
      if (!focused.isConnected) document.getElementById(focused.id)?.focus({ preventScroll: true });
      document.title = page.title;
      embed();
      document.dispatchEvent(new Event("drawn"));
    }
  } catch {
    reconnect();
  } finally {
    running = false;
  }
}

// A diff is a page of its own, fetched once its round is open.
function embed() {
  for (const holder of app.querySelectorAll("details[open] > [data-src]:not([aria-busy])")) fill(holder, holder.dataset.src);
}

async function fill(holder, url) {
  holder.ariaBusy = "true";
  const part = (await load(url).catch(() => null))?.getElementById("part");
  holder.ariaBusy = part ? "false" : null;
  part?.removeAttribute("id");
  if (part) holder.replaceChildren(part);
  document.dispatchEvent(new Event("drawn"));
}

on("click", ".embedded [data-page]", async (link, event) => {
  event.preventDefault();
  const holder = link.closest(".embedded");
  await fill(holder, link.href);
  const target = document.getElementById(link.hash.slice(1)) ?? holder;
  target.scrollIntoView();
  target.querySelector("[aria-current], summary, input")?.focus({ preventScroll: true }); // The link has gone.
});
document.addEventListener("toggle", embed, true);

let source;
let timer;

function connect() {
  source?.close();
  clearTimeout(timer);
  // A browser allows six connections to one server, so a tab in the background gives up its own.
  if (document.hidden) return;
  source = new EventSource(`/events?${new URLSearchParams({ since: app.dataset.stamp, task: app.dataset.task })}`);
  source.onopen = () => showTrouble(null);
  source.onmessage = refresh;
  source.onerror = () => {
    reconnect();
    refresh(); // Finds out why.
  };
}

// The browser's own retrying gives up for good at a refusal.
function reconnect() {
  source?.close();
  clearTimeout(timer);
  timer = setTimeout(connect, 1000);
}

document.addEventListener("visibilitychange", connect);
// Ages, and what a run has cost so far, change without an event.
setInterval(() => document.hidden || refresh(), 60_000);
setInterval(() => !document.hidden && app.querySelector("[data-ticking]") && refresh(), 5000);
connect();
embed();
