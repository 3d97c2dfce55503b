// Runs once for each region, with Gradio's `element`, `trigger` and `watch` in scope.

async function copy(button) {
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
  } catch {
    // Browsers keep the clipboard from pages served over plain HTTP.
    const box = Object.assign(document.createElement("textarea"), { value: button.dataset.copy });
    document.body.append(box);
    box.select();
    document.execCommand("copy");
    box.remove();
  }
  button.textContent = "Copied";
  setTimeout(() => button.dataset.copy && (button.textContent = "Copy"), 1200);
}

element.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  // By the second click of a double click, the button may already mean the opposite.
  if (!button || event.detail > 1) return;
  if (button.dataset.copy) copy(button);
  if (!button.dataset.action) return;
  trigger("click", { ...button.dataset });
  if (button.dataset.focus) document.querySelector(button.dataset.focus)?.focus();
});

element.addEventListener("submit", (event) => {
  event.preventDefault();
  trigger("click", { ...event.target.dataset, ...Object.fromEntries(new FormData(event.target)) });
});

element.addEventListener("change", ({ target }) => {
  if (target.dataset.action) trigger("click", { ...target.dataset, [target.name]: target.value });
});

element.addEventListener("keydown", (event) => {
  if (event.key === "Escape") element.querySelector("[data-action=cancel]")?.click();
});

let shown = null;
let saved = null;
let atEnd = true;
let top = 0;
element.addEventListener(
  "scroll",
  ({ target }) => {
    if (!("follow" in target.dataset)) return;
    // More text may have come since our own scroll, so only a move upwards means that the reader has left the end.
    atEnd = target.scrollHeight - target.scrollTop - target.clientHeight < 40 || (atEnd && target.scrollTop >= top);
    top = target.scrollTop;
  },
  true,
);

watch("value", () => {
  const scroller = element.querySelector("[data-follow]");
  if (scroller && (atEnd ||= scroller.dataset.follow !== shown)) {
    scroller.scrollTop = scroller.scrollHeight;
    top = scroller.scrollTop;
  }
  if (!scroller && shown) element.querySelector(".scroller")?.scrollTo(0, 0);
  shown = scroller?.dataset.follow;

  // Gradio reuses elements, and a list that was once picked from no longer heeds its markup.
  for (const option of element.querySelectorAll("option")) option.selected = option.defaultSelected;

  const file = element.querySelector("[data-save]");
  if (file && file.dataset.save !== saved) file.click();
  saved = file?.dataset.save;

  const wanted = element.querySelector("[data-autofocus]");
  if (wanted && !wanted.closest("form, .confirm").contains(document.activeElement)) {
    wanted.focus();
    wanted.select?.();
  }

  // The address names what is open, so that a reload returns to it.
  const address = element.querySelector("[data-address]")?.dataset.address;
  if (address === undefined) return;
  const url = new URL(location);
  for (const name of ["chat", "turn", "attempt"]) url.searchParams.delete(name);
  for (const [name, id] of new URLSearchParams(address)) url.searchParams.set(name, id);
  if (url.href !== location.href) history.replaceState(null, "", url);
});

// Another tab may have changed things meanwhile.
if (element.closest("#transcript")) addEventListener("focus", () => trigger("select"));
