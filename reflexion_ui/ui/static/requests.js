// Every request says whose it is, and one that is turned away says so on the page.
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

  function loginEnded() {
    if (document.querySelector("#login-ended") || !document.querySelector("#transcript")) return;
    const banner = Object.assign(document.createElement("div"), { id: "login-ended", role: "alert" });
    const button = Object.assign(document.createElement("button"), { textContent: "Log in again" });
    button.onclick = () => location.reload();
    banner.append("Your login has ended. What you have typed is kept. ", button);
    document.body.append(banner);
  }

  const plain = fetch;
  window.fetch = async (resource, options = {}) => {
    if (resource instanceof Request || new URL(resource, location).origin !== location.origin) {
      return plain(resource, options);
    }
    const headers = new Headers(options.headers);
    headers.set("X-Visitor-Token", token);
    const response = await plain(resource, { ...options, headers });
    if (response.status === 401) loginEnded();
    return response;
  };
})();
