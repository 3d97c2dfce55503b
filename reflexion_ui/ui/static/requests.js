// A random token, kept in this browser, tells the server whose data a request is for. Frames may block cookies.
(() => {
  const bytes = crypto.getRandomValues(new Uint8Array(24));
  let token = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  try {
    token = localStorage.getItem("visitor-token") ?? token;
    localStorage.setItem("visitor-token", token);
  } catch {
    // With storage blocked, it lasts as long as the page.
  }
  const plain = fetch;
  window.fetch = (resource, options = {}) => {
    if (resource instanceof Request || new URL(resource, location).origin !== location.origin) {
      return plain(resource, options);
    }
    const headers = new Headers(options.headers);
    headers.set("X-Visitor-Token", token);
    return plain(resource, { ...options, headers });
  };
})();
