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
  if (button.dataset.action === "correct") dispatchEvent(new CustomEvent("correct-attempt", { detail: button.dataset.attempt }));
});

// Gradio redraws by position, so a field may come to stand for something else. Its text follows its form's name.
const fieldsOf = (form) => Object.fromEntries(new FormData(form));

function fill(form) {
  const fields = drafts.get(form.dataset.draft)?.fields;
  for (const field of form.querySelectorAll("[name]")) {
    const text = fields?.[field.name] ?? field.defaultValue;
    if (field.type === "radio") field.checked = fields ? text === field.value : field.defaultChecked;
    else if (field.value !== text) field.value = text;
  }
}

element.addEventListener("input", ({ target: { form } }) => {
  if (form?.dataset.draft) drafts.set(form.dataset.draft, { fields: fieldsOf(form) });
});

element.addEventListener("reset", ({ target }) => drafts.set(target.dataset.draft, null));

element.addEventListener("submit", (event) => {
  event.preventDefault();
  const [form, ticket] = [event.target, drafts.ticket()];
  if (form.dataset.draft) drafts.set(form.dataset.draft, { fields: fieldsOf(form), ticket });
  trigger("click", { ...form.dataset, ...fieldsOf(form), ticket });
});

// The focus follows what its control stands for, in the same way.
const placeOf = (control) =>
  control.dataset.place ?? JSON.stringify([control.dataset, control.name, control.type === "radio" && control.value, control.form?.dataset.draft]);
let focused = null;
let autofocused = null;
let moving = false;
addEventListener("pointerdown", () => (focused = null), true);
addEventListener("focusin", ({ target }) => {
  if (!moving) focused = element.contains(target) && target.matches("button, input, textarea") ? placeOf(target) : null;
});

function keepFocus() {
  const active = document.activeElement;
  const wanted = element.querySelector("[data-autofocus]");
  const isNew = wanted && wanted.dataset.autofocus !== autofocused;
  autofocused = wanted?.dataset.autofocus;
  if (isNew && (element.contains(active) || !active.matches("input, textarea"))) {
    wanted.focus();
    if (!drafts.get(wanted.form?.dataset.draft)) wanted.select?.();
  } else if (focused && !(element.contains(active) && placeOf(active) === focused)) {
    const same = [...element.querySelectorAll("button, input, textarea")].find((one) => placeOf(one) === focused);
    moving = true;
    (same ?? element.querySelector(".scroller"))?.focus({ preventScroll: true });
    moving = false;
  }
}

element.addEventListener("change", ({ target }) => {
  if (target.dataset.action) trigger("click", { ...target.dataset, [target.name]: target.value });
});

element.addEventListener("keydown", (event) => {
  if (event.key === "Escape") element.querySelector(":is(form, .confirm) [data-action=cancel]")?.click();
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

function follow() {
  const scroller = element.querySelector("[data-follow]");
  if (scroller && (atEnd ||= scroller.dataset.follow !== shown)) {
    scroller.scrollTop = scroller.scrollHeight;
    top = scroller.scrollTop;
  }
  return scroller;
}

new ResizeObserver(follow).observe(element); // the chart comes after the answer, and takes some of its room

watch("value", () => {
  const scroller = follow();
  if (!scroller && shown) element.querySelector(".scroller")?.scrollTo(0, 0);
  shown = scroller?.dataset.follow;

  // Gradio reuses elements, and a list that was once picked from no longer heeds its markup.
  for (const option of element.querySelectorAll("option")) option.selected = option.defaultSelected;

  const file = element.querySelector("[data-save]");
  if (file && file.dataset.save !== saved) file.click();
  saved = file?.dataset.save;

  const user = element.querySelector("[data-user]")?.dataset.user;
  if (user) drafts.own(user);
  const receipts = element.querySelector("[data-receipts]")?.dataset.receipts.split(" ") ?? [];
  for (const key of drafts.saved(receipts)) if (drafts.get(key).fields) drafts.set(key, null);
  element.querySelectorAll("form[data-draft]").forEach(fill);
  keepFocus();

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
