// A card carries a hidden button for each legal move. Dropping it presses that button, which asks first.
import { on, refresh } from "./live.js";

let card = null;
const moveTo = (column) => card?.querySelector(`[data-to="${column.dataset.state}"]`);
const columns = () => document.querySelectorAll(".column");

on("dragstart", ".card[draggable]", (dragged, event) => {
  card = dragged;
  event.dataTransfer.effectAllowed = "move";
  event.dataTransfer.setData("text/plain", card.querySelector(".open").href);
  card.closest(".board").classList.add("dragging");
  requestAnimationFrame(offerMoves); // Chromium cancels a drag if its card moves during this event.
});

function offerMoves() {
  for (const column of card ? columns() : []) {
    column.classList.toggle("legal", Boolean(moveTo(column)));
    column.classList.toggle("closed", !moveTo(column) && !column.contains(card));
    column.querySelector(".drop").textContent = moveTo(column)?.textContent ?? "";
  }
}

on("dragover", ".board", (_, event) => {
  const over = event.target.closest(".legal");
  for (const column of columns()) column.classList.toggle("over", column === over);
  if (over) event.preventDefault();
});

on("drop", ".column.legal", (column, event) => {
  event.preventDefault();
  moveTo(column).click();
});

on("dragend", ".board", (board) => {
  card = null;
  board.classList.remove("dragging");
  for (const column of columns()) column.classList.remove("legal", "closed", "over");
  refresh();
});
