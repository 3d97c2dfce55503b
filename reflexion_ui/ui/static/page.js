() => {
  // On a phone the list of conversations covers the page, so it starts closed, and closes once it has served.
  const makeRoom = () => innerWidth <= 768 && document.querySelector("#sidebar.open .toggle-button")?.click();
  makeRoom();
  document.querySelector("#sidebar").addEventListener("click", ({ target }) => {
    if (target.closest(".title, #new-chat")) makeRoom();
    if (target.closest("#log-out")) drafts.clear();
  });

  document.addEventListener("keydown", (event) => {
    if (!((event.ctrlKey || event.metaKey) && event.shiftKey && event.code === "KeyO")) return;
    event.preventDefault();
    document.querySelector("#new-chat").click();
  });

  // A setting is saved when its slider is let go or its field is left. These do the same for the keyboard.
  document.addEventListener("keyup", ({ target, key }) => {
    if (!target.closest?.("#settings")) return;
    if (target.type === "range") target.dispatchEvent(new Event("pointerup", { bubbles: true }));
    if (target.type === "number" && key === "Enter") target.dispatchEvent(new Event("blur"));
  });
}
