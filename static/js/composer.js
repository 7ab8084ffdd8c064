// The composer. What was typed is stored in the browser until the server has accepted it.

import { focusComposer, on, onMain, raiseCurrentSession } from "./shell.js";
import { showLatest } from "./transcript.js";

const $ = (id) => document.getElementById(id);
const field = () => $("composer").elements.text;
const draftKey = () => `draft:${$("transcript").dataset.session}`;
let files = [];
let filesKey; // of the draft that they belong to
let sending = null; // the message on its way: { key, text, files }

const joined = (...texts) => texts.filter(Boolean).join("\n");

function store(key, text) {
  try {
    if (text) localStorage.setItem(key, text);
    else localStorage.removeItem(key);
  } catch {
    // Too large for the browser's store. It is still in the field.
  }
}

function saveDraft() {
  store(draftKey(), joined(sending?.key === draftKey() && sending.text, field().value));
}

function setFiles(list) {
  files = list;
  const chips = files.map((file) => {
    const chip = $("attachment").content.firstElementChild.cloneNode(true);
    chip.firstElementChild.textContent = file.name;
    return chip;
  });
  $("attached").replaceChildren(...chips);
}

onMain(() => {
  if (!$("composer")) return;
  field().value ||= localStorage.getItem(draftKey()) ?? "";
  setFiles(filesKey === draftKey() ? files : []);
  filesKey = draftKey();
  if (!$("transcript").dataset.at && !$("panel").contains(document.activeElement)) focusComposer();
});

// These buttons go once they have done their work, and would take the focus with them.
on("htmx:beforeSend", "#status [hx-post], #composer .if-running", focusComposer);
on("click", "#to-latest", focusComposer);

// The answer to a choice may come after the first message has replaced the page.
on("htmx:beforeSend", "#choices", (form) => {
  form.addEventListener("htmx:beforeOnLoad", (event) => form.isConnected || event.preventDefault());
});

on("input", "#composer textarea", () => {
  $("composer-error").textContent = "";
  saveDraft();
});

on("keydown", "#composer textarea, .editor textarea", (textarea, event) => {
  // Safari ends a composition before its keydown, which only the legacy code gives away.
  const composing = event.isComposing || event.keyCode === 229;
  if (event.key !== "Enter" || event.shiftKey || composing) return;
  event.preventDefault();
  textarea.form.requestSubmit();
});

on("htmx:configRequest", "#composer", (form, event) => {
  if (event.target !== form) return;
  const error = $("composer-error");
  if (!field().value.trim() && !files.length) {
    error.textContent ||= error.dataset.empty;
    return event.preventDefault();
  }
  error.textContent = "";
  for (const file of files) event.detail.formData.append("files", file);
});

on("htmx:beforeSend", "#composer", (form, { target, detail: { xhr } }) => {
  if (target !== form) return;
  const message = (sending = { key: draftKey(), text: field().value, files });
  field().value = "";
  setFiles([]);
  lockPresets(true);
  // On the request itself, since the form may have left the page by the time it ends.
  const settle = () => {
    if (sending !== message) return;
    sending = null;
    const succeeded = xhr.status >= 200 && xhr.status < 300;
    if (succeeded) accepted(form, message, xhr);
    else if (form.isConnected) giveBack(message);
  };
  xhr.addEventListener("readystatechange", () => xhr.readyState === xhr.DONE && settle());
});

function accepted(form, { key }, xhr) {
  store(key, form.elements.text.value);
  if (!form.isConnected || moveDraft(xhr)) return;
  raiseCurrentSession();
  showLatest();
}

// If the request has made a session of the blank page, what is in the composer moves there too.
function moveDraft(xhr) {
  const made = xhr.getResponseHeader("HX-Push-Url")?.split("/").at(-2);
  if (!made) return false;
  store(draftKey(), "");
  store(`draft:${made}`, field().value);
  filesKey = `draft:${made}`;
  return true;
}

on("htmx:beforeOnLoad", "[data-take-draft]", (_, { detail }) => moveDraft(detail.xhr));

// The first message takes the preset with it, so a change from then on would be lost.
function lockPresets(locked) {
  for (const radio of document.querySelectorAll("#choices [name=preset]")) radio.disabled = locked;
}

function giveBack(message) {
  lockPresets(false);
  field().value = joined(message.text, field().value);
  setFiles([...message.files, ...files]);
}

// What these do appears at the end of the transcript.
on("htmx:afterRequest", "[hx-post$='/regenerate/'], [hx-post$='/compact/'], .editor, #handoff", (_, { detail }) => {
  if (detail.xhr.status === 204 && !detail.xhr.getResponseHeader("HX-Location")) showLatest();
});

on("htmx:beforeSend", "[data-forget-draft]", () => store(draftKey(), ""));

on("click", "[data-attach]", () => $("attach").click());
on("change", "#attach", (input) => {
  setFiles([...files, ...input.files]);
  input.value = "";
});
on("click", "[data-detach]", (button) => {
  const index = [...$("attached").children].indexOf(button.parentElement);
  setFiles(files.toSpliced(index, 1));
  field().focus();
});

// Office programs put a picture of the text beside the text itself.
on("paste", "#composer textarea", (_, event) => {
  const { files: pasted, types } = event.clipboardData;
  if (!pasted.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  setFiles([...files, ...pasted]);
});

for (const type of ["dragover", "dragleave", "drop"]) {
  on(type, "#main", (_, event) => {
    if (!$("composer") || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("composer").classList.toggle("dropping", type === "dragover");
    if (type === "drop") setFiles([...files, ...event.dataTransfer.files]);
  });
}
