() => {
  // Keeps what is typed but not yet sent across a reload.
  const box = (id) => document.querySelector(`#${id} textarea`);
  for (const id of ["question", "comment"]) {
    const draft = sessionStorage.getItem(`draft-${id}`);
    if (!box(id) || !draft) continue;
    box(id).value = draft;
    box(id).dispatchEvent(new Event("input", { bubbles: true }));
  }
  addEventListener("pagehide", () => {
    for (const id of ["question", "comment"]) sessionStorage.setItem(`draft-${id}`, box(id)?.value ?? "");
    // A better answer belongs to the attempt that the address names.
    sessionStorage.setItem(`draft-better${location.search}`, box("better")?.value ?? "");
  });

  // On a phone the list of conversations covers the page, so it starts closed, and closes once it has served.
  const makeRoom = () => innerWidth <= 768 && document.querySelector("#sidebar.open .toggle-button")?.click();
  makeRoom();
  document.querySelector("#sidebar").addEventListener("click", ({ target }) => {
    if (target.closest(".title, .secondary")) makeRoom();
  });
}
