// Signs in, and opens the queue that the link's fragment names.

import { query } from "./api.js";
import { loadBins, mendBins, openBins } from "./bins.js";
import { draw, watchDepths } from "./depths.js";
import { watchFindings } from "./findings.js";
import { connect, connection } from "./live.js";
import { loadMessages, mendMessages, openMessages } from "./messages.js";
import { loadOrigins, mendOrigins, openOrigins } from "./origins.js";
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
    loadBins(ref);
    loadMessages();
  };
  // After an outage only what has failed is read again, since a read takes the broker's lock.
  const mend = () => {
    mendOrigins(ref);
    mendBins(ref);
    mendMessages();
  };
  connection.addEventListener("up", mend, { signal: visit.signal });
  element("queue-name").textContent = queue;
  element("queue-broker").textContent = `on ${broker}`;
  element("refresh").onclick = refresh;
  watchStats(ref, visit.signal, { replaced: refresh, answering: mend });
  watchActions(ref, visit.signal, refresh);
  openOrigins(ref);
  openBins(ref);
  openMessages(ref);
}

/** @param {boolean} up */
function showConnection(up) {
  element("connection").textContent = up ? "Live" : "Connection lost. Reconnecting…";
  element("app").dataset.connection = up ? "up" : "down";
}

async function start() {
  if (!token) return session.abort("");
  element("app").hidden = false;
  const { data, problem } = await query("Viewer");
  if (session.signal.aborted) return;
  showNotices(element("start-problem"), [], problem);
  if (problem) {
    showConnection(false);
    setTimeout(start, 2000);
    return;
  }
  element("subject").textContent = data.viewer.subject;
  connect();
  watchDepths();
  watchFindings();
  openQueue();
  addEventListener("hashchange", followLink, { signal: session.signal });
}

function followLink() {
  if (fragment().has("token")) return;
  openQueue();
  element("queue-name").focus();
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
// A link that differs only in its fragment does not load the page again.
addEventListener("hashchange", () => fragment().has("token") && location.reload());
start();
