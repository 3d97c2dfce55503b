// What is typed but not yet saved. It outlasts redraws and reloads of this tab, and belongs to one user.
window.drafts = (() => {
  let user, owned;
  let [kept, fromLastVisit] = [{}, {}];
  const store = () => {
    try {
      sessionStorage.setItem("drafts", JSON.stringify({ user, kept: { ...fromLastVisit, ...kept } }));
    } catch {
      // With storage blocked or full, they last as long as the page.
    }
  };
  return {
    ready: new Promise((resolve) => (owned = resolve)),
    own(tag) {
      if (tag === user) return;
      if (user) return location.reload(); // someone else has logged in, in another tab
      try {
        const before = JSON.parse(sessionStorage.getItem("drafts"));
        if (before.user === tag) fromLastVisit = before.kept;
        else reloadOtherTabs();
      } catch {
        // There were none.
      }
      user = tag;
      store();
      owned();
    },
    get: (key) => (key in kept ? kept[key] : fromLastVisit[key]),
    // Never over what has been typed, or sent, since the page opened.
    fromLastVisit: (key) => (key in kept ? undefined : fromLastVisit[key]),
    set(key, draft) {
      kept[key] = draft || undefined;
      if (user) store();
    },
    // A form's draft goes only once the server has shown the ticket that it was sent with.
    drop(receipts) {
      for (const key in { ...fromLastVisit, ...kept }) if (receipts.includes(this.get(key)?.ticket)) this.set(key, null);
    },
    clear() {
      [kept, fromLastVisit] = [{}, {}];
      store();
    },
  };
})();

// Gradio reports a keystroke a moment later, by when a reload may have taken the page.
addEventListener("input", ({ target }) => {
  const box = target.closest(".keeps-draft");
  if (box) drafts.set(box.id, target.value);
});
