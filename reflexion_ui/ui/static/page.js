() => {
  // Keeps what is typed but not yet sent across a reload.
  const boxes = () => ["question", "comment"].map((id) => [id, document.querySelector(`#${id} textarea`)]);
  for (const [id, box] of boxes()) {
    const draft = sessionStorage.getItem(`draft-${id}`);
    if (!box || !draft) continue;
    box.value = draft;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
  addEventListener("pagehide", () => {
    for (const [id, box] of boxes()) sessionStorage.setItem(`draft-${id}`, box?.value ?? "");
  });

  // On a phone the list of conversations covers the page, so it starts closed, and closes once it has served.
  const makeRoom = () => innerWidth <= 768 && document.querySelector("#sidebar.open .toggle-button")?.click();
  makeRoom();
  document.querySelector("#sidebar").addEventListener("click", ({ target }) => {
    if (target.closest(".title, .secondary")) makeRoom();
  });
}
