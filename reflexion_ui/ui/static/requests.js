// Every request says whose it is, and one that is turned away or unanswered says so on the page.
(() => {
  // A random token, kept in this browser, tells the server whose data a request is for. Frames may block cookies.
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  let token = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  try {
    token = localStorage.getItem("visitor-token") ?? token;
    localStorage.setItem("visitor-token", token);
  } catch {
    // With storage blocked, it lasts as long as the page.
  }

  window.connectionLost = () => {
    if (!document.querySelector("#conversation") || document.querySelector("#banner")) return;
    const banner = Object.assign(document.createElement("div"), { id: "banner", role: "alert" });
    const button = Object.assign(document.createElement("button"), { textContent: "Reload", onclick: () => location.reload() });
    document.body.appendChild(banner).append("The page has lost touch with the server. What you have typed is kept. ", button);
  };

  // A stream that falls silent looks like a slow model, so the server is asked whether it is there.
  async function watchServer(wasGone = false) {
    let isGone = false;
    if (document.querySelector(".busy, progress, #banner")) {
      const reply = await plain("robots.txt", { cache: "no-store", signal: AbortSignal.timeout(20_000) }).catch(() => null);
      isGone = !reply || reply.status >= 500;
      if (isGone) connectionLost();
      else if (wasGone) location.reload();
    }
    setTimeout(watchServer, 2000, isGone);
  }
  setTimeout(watchServer, 2000);

  // A tab must not go on showing chats after a logout, or after they were deleted, in another.
  const tabs = new BroadcastChannel("reflexion-ui");
  window.reloadOtherTabs = () => tabs.postMessage("reload");
  tabs.onmessage = () => document.querySelector("#conversation") && location.reload();
  const checkLogin = () => document.querySelector("#log-out") && fetch("gradio_api/login_check", { cache: "no-store" }).catch(() => null);
  setInterval(checkLogin, 2000);
  document.addEventListener("visibilitychange", checkLogin);
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

  const plain = fetch;
  window.fetch = async (resource, options = {}) => {
    if (resource instanceof Request || new URL(resource, location).origin !== location.origin) {
      return plain(resource, options);
    }
    const headers = new Headers(options.headers);
    headers.set("X-Visitor-Token", token);
    const response = await plain(resource, { ...options, headers });
    if (response.status === 401 && document.querySelector("#conversation")) location.reload(); // to the login form
    return response;
  };
})();
