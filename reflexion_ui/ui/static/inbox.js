// The inbox's keys. They follow region.js, in its scope.
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!element.offsetParent || event.altKey || event.ctrlKey || event.metaKey) return;
  if (target.matches("input, textarea, select")) return;
  const items = all("article");
  const at = items.indexOf(target.closest("article"));
  const step = { j: 1, k: -1, ...(target.matches(".asked") && { ArrowDown: 1, ArrowUp: -1 }) }[key];
  if (step) items[Math.max(at + step, 0)]?.querySelector(".asked").focus();
  else if (key === "d" && !event.repeat) items[at]?.querySelector("[data-action=dismiss]").click();
  else if (key === "u") element.querySelector("[data-action=undo]")?.click();
  else return;
  event.preventDefault();
});
