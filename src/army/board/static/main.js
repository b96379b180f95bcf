// The server renders everything. These modules keep the page current, and carry what a person does to the server.
import "./dialogs.js";
import "./diff.js";
import "./drag.js";
import "./found.js";
import "./keys.js";
import { debounced, on, refresh, remember } from "./live.js";

on("click", "[data-language]", (button) => {
  remember("language", button.dataset.language);
  location.reload();
});

on("click", "[data-switch-theme]", () => {
  const root = document.documentElement.dataset;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (root.theme === "system" ? system : root.theme) === "dark" ? "light" : "dark";
  root.theme = wanted === system ? "system" : wanted;
  remember("theme", root.theme);
});

function filter(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", form.action + (query.size ? `?${query}` : ""));
  refresh();
}

on("input", "[data-filters]", debounced(filter));
