// The frame: the side panel, the dialog, the sidebar, and saying when a request fails.

const main = document.getElementById("main");
const sessions = document.getElementById("sessions");
const panel = document.getElementById("panel");
const dialog = document.getElementById("dialog");
const toast = document.getElementById("toast");
const sessionShown = () => document.getElementById("transcript")?.dataset.session;
let lastSession = sessionShown();
let panelOpener;

export function on(type, selector, handle) {
  const listener = (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  };
  document.addEventListener(type, listener);
}

// Runs `prepare` now, and whenever a click has replaced the main column.
export function onMain(prepare) {
  prepare();
  main.addEventListener("htmx:afterSwap", ({ target }) => target === main && prepare());
}

export function showInMain(path) {
  if (path !== location.pathname + location.search) history.replaceState(history.state, "", path);
  htmx.ajax("GET", path, { source: main, target: main });
}

// Not on a touch screen, where the keyboard would cover half the page.
export function focusComposer() {
  if (!matchMedia("(pointer: coarse)").matches) document.getElementById("composer").elements.text.focus();
}

function say(text) {
  // The toast would close an open menu too, but without giving the focus back.
  document.querySelector(".menu:popover-open")?.hidePopover();
  toast.togglePopover(true);
  toast.textContent = text;
}

// A refusal comes as plain text that names the cause and the next step.
function whyFailed(xhr, offline = toast.dataset.offline) {
  if (!xhr.status) return offline;
  const plain = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  return plain ? xhr.responseText : toast.dataset.failed;
}

function openPanel() {
  panelOpener = document.activeElement;
  panel.hidden = false;
  panel.focus();
}

function closePanel() {
  if (panel.hidden) return;
  panel.hidden = true;
  panel.replaceChildren();
  panelOpener?.focus();
}

function markCurrentSession() {
  sessions.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const link = sessions.querySelector(`a[href="${CSS.escape(location.pathname)}"]`);
  link?.setAttribute("aria-current", "page");
  return link;
}

// The list is fetched again only if this session is not in it.
export function syncSidebar() {
  const title = document.getElementById("heading")?.dataset.title;
  const link = markCurrentSession();
  if (!title || link?.textContent === title) return;
  if (link) link.textContent = title;
  else htmx.ajax("GET", sessions.dataset.url, { source: sessions.parentElement, target: sessions });
}

export function raiseCurrentSession() {
  const link = markCurrentSession();
  if (link) sessions.prepend(link.parentElement);
}

// Within one session, the panel and the dialog stay, with whatever has been typed in them.
function uncoverMain(source) {
  const stayed = lastSession && lastSession === sessionShown();
  lastSession = sessionShown();
  const panelCovers = getComputedStyle(panel).position === "fixed";
  if (!stayed || (panelCovers && source !== main)) closePanel();
  if (!stayed || dialog.contains(source)) dialog.close();
  if (source === main) document.body.dispatchEvent(new Event("session-changed", { bubbles: true }));
  document.getElementById("sidebar").togglePopover(false);
}

document.addEventListener("htmx:afterSwap", ({ target, detail }) => {
  if (target === dialog) {
    if (!dialog.firstElementChild) dialog.close();
    else if (!dialog.open) dialog.showModal();
  } else if (target === panel) {
    if (!panel.firstElementChild) closePanel();
    else if (panel.hidden) openPanel();
  } else if (target === main) {
    uncoverMain(detail.requestConfig.elt);
    syncSidebar();
  } else if (sessions.contains(target)) {
    markCurrentSession();
  }
});

// A button that deletes its own row leaves the focus in the panel.
panel.addEventListener("htmx:beforeSwap", ({ target }) => {
  if (!target.contains(document.activeElement)) return;
  queueMicrotask(() => document.activeElement === document.body && panel.focus({ preventScroll: true }));
});

// An editor opens with the caret after its text.
document.addEventListener("htmx:load", ({ target }) => {
  const text = target.querySelector("textarea[autofocus]");
  text?.setSelectionRange(text.value.length, text.value.length);
});

// A failure is old news once the user does something else.
document.addEventListener("htmx:beforeSend", ({ detail }) => {
  if (detail.requestConfig.triggeringEvent?.isTrusted) toast.togglePopover(false);
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful) detail.elt.closest(".menu")?.togglePopover(false);
});

// A form marked data-own-errors shows a failure beside its field.
for (const type of ["htmx:responseError", "htmx:sendError"]) {
  document.addEventListener(type, ({ detail: { elt, xhr } }) => {
    const line = elt.matches("[data-own-errors]") && elt.querySelector(".error");
    if (line) line.textContent = whyFailed(xhr, line.dataset.offline);
    else say(whyFailed(xhr));
  });
}

// Icons have only their name to explain them.
on("pointerover", ".icon[aria-label]", (button) => (button.title = button.ariaLabel));

function mayDiscard(sheet) {
  const edited = [...sheet.querySelectorAll("textarea")].some((text) => text.value !== text.defaultValue);
  return !edited || confirm(toast.dataset.discard);
}

on("click", "[data-close]", (button) => {
  if (panel.contains(button)) mayDiscard(panel) && closePanel();
  else if (mayDiscard(dialog)) dialog.close();
});
dialog.addEventListener("cancel", (event) => mayDiscard(dialog) || event.preventDefault());
document.addEventListener("htmx:confirm", (event) => {
  const { target, verb, triggeringEvent } = event.detail;
  const replacesPanel = target === panel && verb === "get" && triggeringEvent?.type === "click";
  if (replacesPanel && !mayDiscard(panel)) event.preventDefault();
});
document.addEventListener("close-dialog", () => dialog.close());
document.addEventListener("close-panel", closePanel);
dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());

document.addEventListener("keydown", (event) => {
  const covered = dialog.open || document.querySelector(":popover-open");
  if (event.key !== "Escape" || event.isComposing || covered) return;
  const cancel = event.target.closest(".editor")?.querySelector("[data-cancel-edit]");
  if (cancel) cancel.click();
  else if (mayDiscard(panel)) closePanel();
});

markCurrentSession();
