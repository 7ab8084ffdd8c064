// The socket's side of the page. htmx applies each frame; this resumes, and keeps what is selected.

import { on, showInMain } from "./shell.js";

const RELOAD = 4000;
const GONE = 4004;
const RETRIED_BY_HTMX = [1006, 1011, 1012, 1013];
const $ = (id) => document.getElementById(id);
let selected;
let top;

htmx.config.wsReconnectDelay = (attempt) => Math.min(200 * 1.5 ** attempt, 3000);
htmx.createWebSocket = (url) => new WebSocket(`${url}&after=${$("live")?.dataset.after ?? 0}`);

on("htmx:wsOpen", "#live", () => ($("reconnecting").hidden = true));

on("htmx:wsClose", "#live", (live, { detail }) => {
  const { code } = detail.event;
  if (code === RELOAD) return showInMain(location.pathname);
  $(code === GONE ? "gone" : "reconnecting").hidden = false;
  if (code === GONE || RETRIED_BY_HTMX.includes(code)) return;
  // This is the event on which the extension connects.
  setTimeout(() => htmx.trigger(live, "htmx:beforeProcessNode"), 1000);
});

// Replacing a part with its twin would only take the focus from it.
document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  if (detail.fragment.firstElementChild?.isEqualNode(detail.target)) detail.shouldSwap = false;
});

on("htmx:wsBeforeMessage", "#live", () => {
  selected = selectionInDraft();
  top = $("transcript").scrollTop;
});

on("htmx:wsAfterMessage", "#live", (live, { detail }) => {
  // When the stored reply replaces the draft, the page is for a moment too short to hold its place.
  if ($("transcript").scrollTop !== top) $("transcript").scrollTop = top;
  if (selected) reselect(selected);
  if (!detail.message.includes('<div id="cursor"')) return;
  const { seq } = $("cursor").dataset;
  if (seq === live.dataset.after) return;
  live.dataset.after = seq;
  document.body.dispatchEvent(new Event("session-changed", { bubbles: true }));
});

function selectionInDraft() {
  const selection = getSelection();
  const reply = document.querySelector("#draft .prose");
  if (!reply || selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  if (!reply.contains(range.commonAncestorContainer)) return null;
  const lead = new Range();
  lead.setStart(reply, 0);
  lead.setEnd(range.startContainer, range.startOffset);
  return { text: range.toString(), offset: lead.toString().length };
}

// The open block is sometimes drawn again, and at the end the stored reply replaces the draft.
function reselect({ text, offset }) {
  const selection = getSelection();
  if (selection.rangeCount && selection.getRangeAt(0).toString() === text) return;
  const reply = [...$("live").querySelectorAll(".prose")].at(-1);
  const whole = reply?.textContent ?? "";
  const places = [whole.lastIndexOf(text, offset), whole.indexOf(text, offset)];
  const [start] = places.filter((at) => at >= 0).sort((a, b) => (a - offset) ** 2 - (b - offset) ** 2);
  if (start === undefined || !text) return;
  selection.setBaseAndExtent(...locate(reply, start), ...locate(reply, start + text.length));
}

function locate(root, offset) {
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (texts.nextNode() && offset > texts.currentNode.length) offset -= texts.currentNode.length;
  return [texts.currentNode, offset];
}
