// Keeps the token for this browser tab only, and out of the address bar.

const key = `fletch:${location.pathname}:token`;

/** Aborts, with a sentence as its reason, when the page can no longer act for its user. */
export const session = new AbortController();

/** The link's fragment, which a browser never sends to a server. */
export const fragment = () => new URLSearchParams(location.hash.slice(1));

/** @param {string} secret */
export function signIn(secret) {
  sessionStorage.setItem(key, secret.trim());
}

export function signOut() {
  sessionStorage.removeItem(key);
}

function takeToken() {
  const link = fragment();
  const secret = link.get("token");
  if (secret !== null) {
    signIn(secret);
    link.delete("token");
    history.replaceState(null, "", Object.assign(new URL(location.href), { hash: String(link) }));
  }
  return sessionStorage.getItem(key);
}

export const token = takeToken();
