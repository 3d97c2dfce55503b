const [turns, error, said, stop, question] = ["#turns", "#error", "#said", "#stop", "[name=question]"].map((one) => document.querySelector(one));
const POLL_MS = 700;
const WITHOUT_STORAGE = "This browser stores nothing here, so chats are deleted when their page closes. What you sent to the team on an earlier visit stays with them.";

// A frame may have no cookies, and no storage either. Then the chat lasts as long as the page.
const kept = { token: Array.from(crypto.getRandomValues(new Uint8Array(24)), (byte) => byte.toString(16).padStart(2, "0")).join("") };
let [hasStorage, hasAsked] = [false, false];
function keep(changes) {
  Object.assign(kept, changes);
  try {
    localStorage.setItem("chat-page", JSON.stringify(kept));
    hasStorage = true;
  } catch {}
}
try {
  Object.assign(kept, JSON.parse(localStorage.getItem("chat-page")));
  hasStorage = !!localStorage.getItem("chat-page");
} catch {}
question.value = kept.draft ?? "";

const placed = (place) => turns.querySelector(`[data-place="${place}"]`);
let drawn = [];

// Only the turns that changed are replaced, so that a note being typed and a screen reader's place are kept.
function draw(html) {
  const fresh = [...Object.assign(document.createElement("div"), { innerHTML: html }).children];
  const [focused, before] = [document.activeElement.dataset?.place, drawn];
  const notes = [...turns.querySelectorAll("textarea")].filter((note) => note.value !== note.defaultValue);
  drawn = fresh.map((turn) => turn.outerHTML);
  while (turns.children.length > fresh.length) turns.lastElementChild.remove();
  fresh.forEach((turn, at) => {
    if (drawn[at] === before[at]) return;
    if (turns.children[at]) turns.children[at].replaceWith(turn);
    else turns.append(turn);
  });
  for (const note of notes) if (!note.isConnected) placed(note.dataset.place)?.replaceWith(note);
  if (focused) placed(focused)?.focus({ preventScroll: true });
  if (drawn.at(-1) !== before.at(-1)) turns.parentElement.scrollTop = turns.scrollHeight;
}

let [timer, lost, last] = [null, false, Promise.resolve()];

const post = (click) =>
  fetch(location.pathname, {
    method: "POST",
    keepalive: click.action === "leave",
    headers: { "X-Visitor-Token": kept.token, "Content-Type": "application/json" },
    body: JSON.stringify({ ...click, conversation: kept.conversation, told_of_review: !!document.querySelector("#review") }),
  });

async function request(click) {
  clearTimeout(timer);
  if (click.action !== "show" || lost) error.textContent = "";
  hasAsked ||= click.action === "ask";
  let reply;
  try {
    reply = await (await post(click)).json();
  } catch {
    reply = { lost: true, error: { message: "The server cannot be reached. What you typed is kept." } };
  }
  lost = reply.lost;
  turns.classList.toggle("lost", !!lost);
  if (reply.error) error.textContent = reply.error.message;
  else {
    keep({ conversation: reply.conversation });
    stop.hidden = !reply.busy;
    said.textContent = [reply.said, reply.said && !hasStorage && WITHOUT_STORAGE].filter(Boolean).join(" ");
    draw(reply.html);
  }
  if (!stop.hidden) timer = setTimeout(() => send({ action: "show" }), reply.error ? 4 * POLL_MS : POLL_MS);
  return !reply.error;
}

// One at a time, so that an old reply never draws over a newer one.
const send = (click) => (last = last.then(() => request(click)));

addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button[data-action]");
  if (button && detail < 2) send({ ...button.dataset });
  if (target.id !== "new") return;
  last = last.then(() => {
    clearTimeout(timer);
    keep({ conversation: null });
    stop.hidden = true;
    draw("");
  });
  question.focus();
});

addEventListener("submit", async (event) => {
  event.preventDefault();
  const [form, typed] = [event.target, question.value];
  if (form.ariaBusy) return;
  form.ariaBusy = true;
  const sent = await send({ ...form.dataset, ...Object.fromEntries(new FormData(form)) });
  form.ariaBusy = null;
  if (sent && form.contains(question) && question.value.startsWith(typed)) keep({ draft: (question.value = question.value.slice(typed.length)) });
});

question.addEventListener("input", () => keep({ draft: question.value }));
question.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  question.form.requestSubmit();
});

// Without storage the token goes with the page, and nobody could delete these chats later.
addEventListener("pagehide", () => hasAsked && !hasStorage && post({ action: "leave" }));
// Another tab may have deleted them.
addEventListener("storage", ({ key, newValue }) => {
  if (key === "chat-page" && kept.conversation && !JSON.parse(newValue)?.conversation) send({ action: "show" });
});

// Someone who only passes by leaves nothing on the server.
if (kept.conversation) send({ action: "show" });
