// A key presses the element that names it in `data-key`: the focused item's own, or else the page's.
function step(by) {
  const links = [...document.querySelectorAll("[data-item] .open")];
  const at = links.indexOf(document.activeElement.closest("[data-item]")?.querySelector(".open"));
  const link = links[at < 0 ? 0 : at + by];
  link?.focus({ preventScroll: true });
  link?.closest("[data-item]").scrollIntoView({ block: "nearest", inline: "nearest" });
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  // The page itself never scrolls, so these keys would do nothing until something in it had the focus.
  if (target === document.body && /^(Arrow(Up|Down)|Page(Up|Down)|Home|End| )$/.test(key)) document.getElementById("content").focus();
  const item = target.closest("[data-item]");
  const arrows = item || target.id === "q" ? { ArrowDown: 1, ArrowUp: -1 } : {};
  if (target.matches("input, textarea, select") && !arrows[key]) return;
  const by = { j: 1, k: -1, ...arrows }[key];
  const named = [...document.querySelectorAll("[data-key]")].filter((each) => each.dataset.key === key);
  const pressed = named.find((each) => [item, null].includes(each.closest("[data-item]")));
  if (by) step(by);
  else if (pressed && !event.repeat) pressed.click();
  else return;
  event.preventDefault();
});
