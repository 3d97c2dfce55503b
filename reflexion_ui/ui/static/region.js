// Runs once for each region, with Gradio's `element`, `trigger` and `watch` in scope.

const all = (selector) => [...element.querySelectorAll(selector)];
const fieldsOf = (form) => Object.fromEntries(new FormData(form));
const openerOf = (form) => element.querySelector(`[data-opens="${form?.dataset.draft}"]`);

function send(fields) {
  element.querySelector(":popover-open")?.hidePopover();
  trigger("click", { fields });
}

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

// Gradio redraws by position, so a field may come to stand for something else. Its text follows its form's name.
function fill(form) {
  const draft = drafts.get(form.dataset.draft);
  for (const field of form.querySelectorAll("[name]:not(button)")) {
    const text = draft?.fields[field.name] ?? field.defaultValue;
    if (text !== undefined && field.value !== text) field.value = text;
  }
  form.classList.toggle("open", !!draft && !draft.closed);
  if (draft) openerOf(form)?.setAttribute("aria-expanded", !draft.closed);
}

// Closing keeps what was typed.
function setOpen(form, isOpen) {
  drafts.set(form.dataset.draft, { fields: fieldsOf(form), closed: !isOpen });
  fill(form);
  const box = form.querySelector("textarea");
  (isOpen ? box : openerOf(form)).focus();
  box.selectionStart = box.value.length;
  form.scrollIntoView({ block: "nearest" });
}

element.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  // By the second click of a double click, the button may already mean the opposite.
  if (event.detail > 1) return event.preventDefault();
  const { action, chat, turn, opens, closes } = button.dataset;
  if (action) send({ ...button.dataset });
  if (button.dataset.copy) copy(button);
  if (opens) setOpen(element.querySelector(`form[data-draft="${opens}"]`), button.ariaExpanded !== "true");
  if (closes !== undefined) setOpen(button.form, false);
  if (chat) dispatchEvent(new CustomEvent("open-turn", { detail: [chat, turn] }));
});

element.addEventListener("change", ({ target }) => target.dataset.action && send({ ...target.dataset, [target.name]: target.value }));
element.addEventListener("input", ({ target: { form } }) => form?.dataset.draft && drafts.set(form.dataset.draft, { fields: fieldsOf(form) }));
element.addEventListener("reset", ({ target }) => drafts.set(target.dataset.draft, null));

element.addEventListener("submit", (event) => {
  event.preventDefault();
  const [form, ticket] = [event.target, Math.random().toString(36).slice(2)];
  drafts.set(form.dataset.draft, { fields: fieldsOf(form), ticket });
  openerOf(form)?.focus({ preventScroll: true });
  send({ ...form.dataset, ...fieldsOf(form), ...(event.submitter?.value && { [event.submitter.name]: event.submitter.value }), ticket });
});

element.addEventListener("keydown", (event) => {
  const { form, dataset } = event.target;
  if (!form || event.isComposing) return;
  if (event.key === "Escape") form.querySelector("[data-closes], [data-action=cancel]")?.click();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey || ("enterSends" in dataset && !event.shiftKey))) {
    event.preventDefault();
    form.requestSubmit();
  }
});

// The focus follows what its control stands for, in the same way.
const placeOf = (control) => control.dataset.place ?? JSON.stringify([control.dataset, control.name, control.form?.dataset.draft]);
const CONTROLS = "button, input, textarea, select";
let [focused, autofocused, saved] = [];
addEventListener("pointerdown", () => (focused = null), true);
addEventListener("focusin", ({ target }) => (focused = element.contains(target) && target.matches(CONTROLS) && placeOf(target)));

function keepFocus() {
  const [active, wanted] = [document.activeElement, element.querySelector("[data-autofocus]")];
  const isNew = wanted && wanted.dataset.autofocus !== autofocused;
  autofocused = wanted?.dataset.autofocus;
  if (isNew && (element.contains(active) || !active.matches("input, textarea"))) wanted.focus();
  else if (focused && !(element.contains(active) && placeOf(active) === focused)) {
    const place = focused;
    (all(CONTROLS).find((one) => placeOf(one) === place) ?? element).focus({ preventScroll: true });
    focused = place; // its control may come back
  }
}

watch("value", () => {
  // Gradio reuses elements, and a list that was once picked from no longer heeds its markup.
  for (const option of all("option")) option.selected = option.defaultSelected;

  const file = element.querySelector("[data-save]");
  if (file && file.dataset.save !== saved) file.click();
  saved = file?.dataset.save;

  for (const { dataset } of all("[data-user]")) drafts.own(dataset.user);
  for (const { dataset } of all("[data-receipts]")) drafts.drop(dataset.receipts.split(" "));
  all("form[data-draft]").forEach(fill);
  keepFocus();
});

element.tabIndex = -1;
drafts.ready.then(() => all("form[data-draft]").forEach(fill));
