// A search hit's link names the words that were found. The server marks the message or line that has them.
const sought = new URLSearchParams(location.search).get("find");

function rangeIn(element) {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const at = texts.currentNode.data.indexOf(sought);
    if (at < 0) continue;
    const range = new Range();
    range.setStart(texts.currentNode, at);
    range.setEnd(texts.currentNode, at + sought.length);
    return range;
  }
}

function showMatch() {
  const marked = document.getElementById("found");
  const range = (marked ? [marked] : [...document.querySelectorAll("[data-searched]")]).map(rangeIn).find(Boolean);
  if (!range) return;
  CSS.highlights.set("found", new Highlight(range));
  const content = document.getElementById("content");
  content.scrollTop += range.getBoundingClientRect().top - innerHeight / 3;
}

// After the browser's own jump to #found, which knows only where a long text begins.
if (sought) addEventListener("load", () => requestAnimationFrame(showMatch));
