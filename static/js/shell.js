// The frame: the side panel, the dialog, the sidebar, and saying when a request fails.

const panel = document.getElementById("panel");
const dialog = document.getElementById("dialog");
const toast = document.getElementById("toast");
let panelOpener;

export function on(type, selector, handle) {
  const listener = (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  };
  document.addEventListener(type, listener);
}

export function say(text) {
  toast.textContent = text;
  toast.togglePopover(true);
}

// A refusal comes as plain text that names the cause and the next step.
export function whyFailed(xhr) {
  if (!xhr.status) return toast.dataset.offline;
  const plain = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  return plain ? xhr.responseText : toast.dataset.failed;
}

function closePanel() {
  if (panel.hidden) return;
  panel.hidden = true;
  panel.replaceChildren();
  panelOpener?.focus();
}

function markCurrentSession() {
  for (const link of document.querySelectorAll("#sessions a")) {
    link.ariaCurrent = link.pathname === location.pathname ? "page" : null;
  }
}

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target === dialog && !dialog.open) dialog.showModal();
  if (target === panel && panel.hidden) {
    panelOpener = document.activeElement;
    panel.hidden = false;
    panel.focus();
  }
  if (target.id === "main") {
    closePanel();
    dialog.close();
    document.getElementById("sidebar").togglePopover(false);
  }
  markCurrentSession();
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful || detail.elt.closest("[data-own-errors]")) return;
  say(whyFailed(detail.xhr));
});

on("click", "[data-close]", (button) => (panel.contains(button) ? closePanel() : dialog.close()));
document.addEventListener("close-dialog", () => dialog.close());
document.addEventListener("close-panel", closePanel);
dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());

document.addEventListener("keydown", (event) => {
  const covered = dialog.open || document.querySelector(":popover-open");
  if (event.key === "Escape" && !event.isComposing && !covered) closePanel();
});

markCurrentSession();
