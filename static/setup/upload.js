// Fills a form's progress bar as its file is uploaded.
document.addEventListener("htmx:xhr:progress", ({ target, detail }) => {
  const bar = target.matches("form") && target.querySelector("progress");
  if (bar && detail.total) bar.value = detail.loaded / detail.total;
});
