// The conversation's scrolling and address. It follows region.js, in its scope.
Object.assign(element, { tabIndex: 0, role: "log", ariaLabel: "Conversation" });
let [shown, wasRunning, atEnd, lastTop] = [null, false, true, 0];

element.addEventListener("scroll", () => {
  // More text may have come since our own scroll, so only a move upwards means that the reader has left the end.
  atEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 40 || (atEnd && element.scrollTop >= lastTop);
  lastTop = element.scrollTop;
});

function scroll() {
  const { address = "", running } = element.querySelector("[data-address]")?.dataset ?? {};
  const [wanted, isRunning] = [new URLSearchParams(address), running !== undefined];
  const [place, turn] = [address + all(".turn").at(-1)?.id, document.getElementById(`turn-${wanted.get("turn")}`)];
  element.ariaBusy = isRunning;
  if (!element.offsetParent) return; // another tab is on show
  if (place !== shown) atEnd = !turn;
  if (place !== shown && turn) element.scrollTop = turn.offsetTop - 30;
  else if (atEnd && (place !== shown || isRunning || wasRunning)) element.scrollTop = element.scrollHeight;
  [shown, wasRunning, lastTop] = [place, isRunning, element.scrollTop];

  // The address names what is open, so that a reload returns to it.
  if (!element.firstElementChild) return;
  const url = new URL(location);
  for (const name of ["chat", "turn"]) wanted.has(name) ? url.searchParams.set(name, wanted.get(name)) : url.searchParams.delete(name);
  if (url.href !== location.href) history.replaceState(null, "", url);
}

watch("value", scroll);
new ResizeObserver(scroll).observe(element);
addEventListener("focus", () => trigger("select")); // another tab may have changed things meanwhile
