// What the page remembers: the token, and GraphiQL's own state.

/**
 * Servers behind two path prefixes of one origin must not share a token.
 * @param {string} key
 */
const ownKey = (key) => `fletch:${location.pathname}:${key}`;

/** @param {Storage} storage */
function clearOwn(storage) {
  for (const key of Object.keys(storage)) {
    if (key.startsWith(ownKey(""))) storage.removeItem(key);
  }
}

/**
 * Starts afresh with a token. The saved tabs go, since their variables may
 * name a broker or a message of an earlier run.
 * @param {string} token
 */
export function signIn(token) {
  signOut();
  sessionStorage.setItem(ownKey("token"), token.trim());
}

export function signOut() {
  clearOwn(sessionStorage);
}

export function tokenInLink() {
  return new URLSearchParams(location.hash.slice(1)).get("token");
}

/** Returns this tab's token, after taking any new one out of the address bar. */
export function takeToken() {
  const token = tokenInLink();
  if (token) {
    signIn(token);
    history.replaceState(null, "", location.pathname + location.search);
  }
  return sessionStorage.getItem(ownKey("token"));
}

/**
 * The history and the theme last. The rest ends with the sign-in.
 * @param {string} key
 */
const storageFor = (key) => (/:(queries|favorites|theme)$/.test(key) ? localStorage : sessionStorage);

/** GraphiQL's `storage`. */
export const editorStorage = {
  getItem: (/** @type {string} */ key) => storageFor(key).getItem(ownKey(key)),
  setItem: (/** @type {string} */ key, /** @type {string} */ value) => storageFor(key).setItem(ownKey(key), value),
  removeItem: (/** @type {string} */ key) => storageFor(key).removeItem(ownKey(key)),
  clear() {
    clearOwn(localStorage);
    signOut();
  },
};
