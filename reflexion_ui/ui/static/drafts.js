// What is typed but not yet saved. It outlasts redraws and reloads of this tab, and belongs to one user.
window.drafts = (() => {
  let user, owned;
  let kept = {};
  const store = () => {
    try {
      sessionStorage.setItem("drafts", JSON.stringify({ user, kept }));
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
        if (before.user === tag) kept = { ...before.kept, ...kept };
      } catch {
        // There were none.
      }
      user = tag;
      store();
      owned();
    },
    get: (key) => kept[key],
    set(key, draft) {
      if (draft) kept[key] = draft;
      else delete kept[key];
      if (user) store();
    },
    // A form's draft goes only once the server has shown the ticket that it was sent with.
    ticket: () => Math.random().toString(36).slice(2),
    saved: (receipts) => Object.keys(kept).filter((key) => receipts.includes(kept[key].ticket)),
    clear() {
      kept = {};
      store();
    },
  };
})();
