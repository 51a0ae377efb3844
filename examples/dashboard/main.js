// Signs in, and opens the queue that the link's fragment names.

import { query } from "./api.js";
import { draw, watchDepths } from "./depths.js";
import { connect, connection } from "./live.js";
import { loadMessages, openMessages } from "./messages.js";
import { loadOrigins, openOrigins } from "./origins.js";
import { watchActions } from "./progress.js";
import { fragment, session, signIn, signOut, token } from "./session.js";
import { watchStats } from "./stats.js";
import { control, element, showNotices } from "./view.js";

/** Ends what belongs to the open queue. */
let visit = new AbortController();

function openQueue() {
  visit.abort();
  visit = new AbortController();
  const [broker, queue] = [fragment().get("broker"), fragment().get("queue")];
  element("queue").hidden = !broker || !queue;
  element("no-queue").hidden = !element("queue").hidden;
  draw();
  if (!broker || !queue) return;

  const ref = { broker, queue };
  const refresh = () => {
    loadOrigins(ref);
    loadMessages();
  };
  element("queue-name").textContent = queue;
  element("queue-broker").textContent = `on ${broker}`;
  element("refresh").onclick = refresh;
  watchStats(ref, visit.signal);
  watchActions(ref, visit.signal, refresh);
  openOrigins(ref);
  openMessages(ref);
}

/** @param {boolean} up */
function showConnection(up) {
  element("connection").textContent = up ? "Live" : "Connection lost. Reconnecting…";
  element("app").dataset.connection = up ? "up" : "down";
}

async function start() {
  if (!token) return session.abort("");
  const { data, problem } = await query("Viewer");
  if (problem) return session.abort(problem);
  element("subject").textContent = data.viewer.subject;
  element("app").hidden = false;
  connect();
  watchDepths();
  openQueue();
}

session.signal.onabort = () => {
  /** @type {HTMLDialogElement} */ (element("confirm")).close();
  element("app").hidden = true;
  element("sign-in").hidden = false;
  showNotices(element("sign-in-problem"), [], session.signal.reason);
  element("token").focus();
};
connection.addEventListener("up", () => showConnection(true));
connection.addEventListener("down", () => showConnection(false));
element("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn(control("token").value);
  location.reload();
};
element("sign-out").onclick = () => {
  signOut();
  location.reload();
};
addEventListener("hashchange", () => {
  // A link that differs only in its fragment does not load the page again.
  if (fragment().has("token")) return location.reload();
  if (session.signal.aborted) return;
  openQueue();
  element("queue-name").focus();
});
start();
