// The correction box. The browser decides which attempt it is about, so no redraw can come between a word and its
// attempt. `props.value` has the selected turn's attempts, and Gradio's `element`, `trigger` and `watch` are in scope.

const part = (name) => element.querySelector(`[data-part=${name}]`);
const boxes = { comment: element.querySelector("#comment textarea"), better: element.querySelector("#better textarea") };
const key = (attempt) => `correction-${attempt.id}`;
const draftOf = (attempt) => drafts.get(key(attempt)) ?? {};
let target, picked, usual;

function isBegun(attempt) {
  const { comment, replaces, writing } = draftOf(attempt);
  return writing || (comment?.trim() && !(replaces && comment === attempt.comment));
}

function change(changes) {
  drafts.set(key(target), { ...draftOf(target), ...changes });
  picked = target.id;
  draw();
}

// Only what was sent goes, since the person may have typed on.
function dropSaved(receipts) {
  for (const saved of drafts.saved(receipts).filter((one) => one.startsWith("correction-"))) {
    const { comment = "", better, writing, sent } = drafts.get(saved);
    const rest = comment.startsWith(sent.comment) ? comment.slice(sent.comment.length) : comment;
    const unsent = better !== undefined && better !== sent.better ? { better, writing } : null;
    drafts.set(saved, (rest || unsent) && { comment: rest, ...unsent });
    picked = undefined;
  }
}

function draw() {
  const { attempts = [], receipts = [], question, suggested } = props.value ?? {};
  dropSaved(receipts);
  const find = (id) => attempts.find((attempt) => attempt.id === id);
  if (suggested !== usual && find(usual) && !(find(picked) && isBegun(find(picked)))) picked = undefined;
  usual = suggested;
  target = find(picked) ?? attempts.findLast(isBegun) ?? find(suggested);

  const { comment = "", better, writing } = target ? draftOf(target) : {};
  const texts = { comment, better: better ?? (target?.better || target?.text || "") };
  for (const [name, box] of Object.entries(boxes)) if (box.value !== texts[name]) box.value = texts[name];
  for (const control of element.querySelectorAll("textarea, button")) control.disabled = !target;
  part("title").textContent = target ? `Correct attempt ${target.number}` : "Correct an answer";
  part("about").textContent = target ? `“${target.text.slice(0, 60)}${target.text[60] ? "…" : ""}” to “${question}”` : "";
  part("write").textContent = writing ? "Cancel" : "Write the answer";
  part("send").textContent = writing ? "Save" : "Reflect and retry";
  part("note").hidden = !target?.approved;
  element.querySelector("#better").hidden = !writing;
}

function send(asNote) {
  const { comment = "", writing, replaces } = draftOf(target);
  const better = writing && !asNote ? boxes.better.value : undefined;
  const ticket = drafts.ticket();
  change({ ticket, sent: { comment, better }, ...(writing && { better: boxes.better.value }) });
  const action = asNote ? "save_note" : "send_correction";
  trigger("click", { action, attempt: target.id, comment, better: better ?? "", replaces: replaces ? "yes" : "", ticket });
}

for (const [name, box] of Object.entries(boxes)) {
  box.addEventListener("input", () => change({ [name]: box.value }));
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send(false);
  });
}
part("send").addEventListener("click", (event) => event.detail < 2 && send(false));
part("note").addEventListener("click", (event) => event.detail < 2 && send(true));
part("write").addEventListener("click", () => {
  change({ writing: !draftOf(target).writing });
  boxes[draftOf(target).writing ? "better" : "comment"].focus();
});

// "Correct it" on the board. A comment that the attempt has is filled in, to be edited.
addEventListener("correct-attempt", ({ detail }) => {
  picked = detail;
  draw();
  if (target?.comment && !draftOf(target).comment) change({ comment: target.comment, replaces: true });
  boxes.comment.focus();
});

watch("value", draw);
drafts.ready.then(draw);
draw();
