// Scrolling the transcript, marking its messages, and copying from it.

import { focusComposer, on, onMain, showInMain, syncSidebar } from "./shell.js";

const $ = (id) => document.getElementById(id);
const all = (selector) => document.querySelectorAll(selector);
const resized = new ResizeObserver(follow);
let following = false;
let lastTop = 0;

const isDetached = () => Boolean(document.querySelector(".pager.newer"));
const atBottom = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 8;

function follow() {
  const transcript = $("transcript");
  if (!transcript || !$("to-latest")) return;
  const selecting = !getSelection().isCollapsed && transcript.contains(getSelection().anchorNode);
  if (following && !selecting) transcript.scrollTop = transcript.scrollHeight;
  lastTop = transcript.scrollTop;
  $("to-latest").hidden = atBottom(transcript) && !isDetached();
}

function noteScroll({ target: transcript }) {
  if (atBottom(transcript)) following = !isDetached();
  else if (transcript.scrollTop < lastTop) following = false;
  lastTop = transcript.scrollTop;
  if ($("to-latest")) $("to-latest").hidden = following;
}

export function showLatest() {
  if (isDetached()) return showInMain(location.pathname);
  following = true;
  $("transcript").scrollTop = $("transcript").scrollHeight;
}

function jumpTo(seq) {
  const items = [...all("#transcript [data-seq]:not(#cursor)")];
  const exact = items.findLast((item) => Number(item.dataset.seq) === seq);
  const item = exact ?? items.find((item) => Number(item.dataset.seq) > seq) ?? items.at(-1);
  if (!item) return;
  if (exact?.matches(".fold")) exact.open = true;
  item.classList.add("found");
  item.tabIndex = -1;
  item.focus({ preventScroll: true });
  item.scrollIntoView({ block: item.offsetHeight > innerHeight / 2 ? "start" : "center" });
  const text = exact?.querySelector(".prose, .bubble, .stack > pre:last-of-type");
  const { word, earlier } = $("transcript").dataset;
  if (text && word) showMatch(text, word, Number(earlier));
}

function* placesOf(word, text) {
  const walker = document.createTreeWalker(text, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    if (node.parentElement.matches(".more")) continue;
    for (let at = 0; (at = node.data.indexOf(word, at)) >= 0; at += word.length) yield [node, at];
  }
}

// Goes to a search hit inside a long text, loading as much of the text as that takes.
async function showMatch(text, word, earlier) {
  const places = [...placesOf(word, text)];
  const more = text.querySelector(".more");
  if (places.length <= earlier && more) {
    await htmx.ajax("GET", more.getAttribute("hx-get"), { source: more });
    if (!more.isConnected) return showMatch(text, word, earlier);
  }
  if (!places.length) return;
  const [node, at] = places[earlier] ?? places.at(-1);
  const [range, mark] = [new Range(), document.createElement("mark")];
  range.setStart(node, at);
  range.setEnd(node, at + word.length);
  range.surroundContents(mark);
  mark.scrollIntoView({ block: "center" });
}

// What is in the window and what is pinned change after a message is drawn.
function markItems() {
  if (!$("cursor")) return;
  const { opened, ...lists } = $("cursor").dataset;
  const [carried, pinned, undone] = [lists.carried, lists.pinned, lists.undone].map(
    (seqs) => new Set(seqs.split(" ")),
  );
  for (const item of all(".item[data-seq]")) {
    const { seq } = item.dataset;
    if (undone.has(seq)) {
      if (item.contains(document.activeElement)) focusComposer();
      item.remove();
      following = true;
    }
    const kept = Number(seq) >= Number(opened) || carried.has(seq) || pinned.has(seq);
    item.classList.toggle("left", !kept);
    item.querySelector(":scope > footer .i-pin")?.setAttribute("aria-pressed", pinned.has(seq));
  }
}

onMain(() => {
  resized.disconnect();
  const transcript = $("transcript");
  if (!transcript) return;
  markItems();
  following = !transcript.dataset.at && $("welcome").hidden;
  if (transcript.dataset.at) jumpTo(Number(transcript.dataset.at));
  follow();
  transcript.addEventListener("scroll", noteScroll);
  resized.observe(transcript);
  resized.observe(transcript.firstElementChild);
});

document.addEventListener("session-changed", markItems);
on("htmx:oobAfterSwap", "#heading", (heading) => {
  document.title = `${heading.dataset.title} · Rollover`;
  document.querySelector("#session-menu input").value = heading.dataset.title;
  syncSidebar();
});

// Not every browser holds its place when content arrives above it.
on("htmx:beforeSwap", ".pager", (pager) => {
  const below = pager.nextElementSibling;
  const top = below.getBoundingClientRect().top;
  // Queued to run once htmx has made the swap.
  queueMicrotask(() => {
    if (!below.isConnected) return;
    if (pager.matches(".older")) $("transcript").scrollTop += below.getBoundingClientRect().top - top;
    markItems();
  });
});

on("htmx:afterSwap", ".carried", (carried) => carried.parentElement.scrollIntoView({ block: "nearest" }));

on("click", "#to-latest", showLatest);
on("click", "#transcript summary, #transcript .more, #transcript .i-edit", () => (following = false));
on("click", "[data-cancel-edit]", (button) => {
  const message = button.closest("article");
  button.form.remove();
  message.querySelector(".i-edit").focus();
});

// The server does not know the reader's time zone.
for (const type of ["pointerover", "focusin"]) {
  on(type, ".message", (message) => {
    const time = message.querySelector("time:empty");
    const format = { dateStyle: "medium", timeStyle: "short" };
    time?.append(new Date(time.dateTime).toLocaleString(document.documentElement.lang, format));
  });
}

on("click", "[data-copy]", async (button) => {
  const source = button.dataset.copy;
  await copy(source ? await (await fetch(source)).text() : button.nextElementSibling.textContent);
  button.classList.replace("i-copy", "i-check");
  setTimeout(() => button.classList.replace("i-check", "i-copy"), 1500);
});

async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Plain HTTP on another host has only the old way.
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}
