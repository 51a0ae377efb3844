// Carries every subscription on one WebSocket, and renews them when it reconnects.
// In an application with a build step, the package graphql-ws does this.

import { authorization, explain, operations, query } from "./api.js";
import { endpoint } from "./config.js";
import { session } from "./session.js";

/** @typedef {{next: (data: any) => void, error: (problem: string) => void, complete?: () => void}} Sink */

const pingMilliseconds = 3000;
const renewMilliseconds = 2000;
const longestRetryMilliseconds = 4000;
const tokenRefused = 4403;

/** Dispatches "up" and "down". */
export const connection = new EventTarget();

/** @type {Map<string, {payload: object, sink: Sink}>} */
const subscriptions = new Map();
let lastId = 0;

/** @type {WebSocket | null} The socket, while it is signed in. */
let ready = null;

/** @param {object} message */
const send = (message) => ready?.send(JSON.stringify(message));

/**
 * Feeds the sink until the signal aborts or the subscription completes. One that
 * fails is tried again: a queue that has gone may be made anew.
 * @param {string} operationName
 * @param {object} variables
 * @param {AbortSignal} signal
 * @param {Sink} sink
 */
export function subscribe(operationName, variables, signal, sink) {
  const id = String(++lastId);
  const payload = { query: operations, operationName, variables };
  subscriptions.set(id, { payload, sink });
  send({ type: "subscribe", id, payload });
  signal.addEventListener("abort", () => subscriptions.delete(id) && send({ type: "complete", id }));
}

/** @param {{type: string, id: string, payload: any}} message */
function deliver({ type, id, payload }) {
  const sink = subscriptions.get(id)?.sink;
  if (!sink) return;
  if (type === "complete") subscriptions.delete(id);
  if (type === "error") setTimeout(renew, renewMilliseconds, id, ready);
  if (type === "complete") sink.complete?.();
  else if (type === "error") sink.error(explain(payload));
  else if (payload.errors) sink.error(explain(payload.errors));
  else sink.next(payload.data);
}

/**
 * @param {string} id
 * @param {WebSocket | null} socket the one to renew it on. If that has been replaced, the new one has done so.
 */
function renew(id, socket) {
  const payload = subscriptions.get(id)?.payload;
  if (payload && socket === ready) send({ type: "subscribe", id, payload });
}

/** Stays connected until the session ends. */
export function connect(retryMilliseconds = 500) {
  if (session.signal.aborted) return;
  const socket = new WebSocket(endpoint.replace(/^http/, "ws"), "graphql-transport-ws");

  // A server can hang, or a network go, and leave the socket open. Only an unanswered ping shows that.
  let heard = true;
  const pings = setInterval(() => {
    if (!heard) return drop();
    heard = false;
    send({ type: "ping" });
  }, pingMilliseconds);

  function drop() {
    clearInterval(pings);
    session.signal.removeEventListener("abort", drop);
    socket.onmessage = socket.onclose = ready = null;
    socket.close();
    connection.dispatchEvent(new Event("down"));
    setTimeout(() => connect(Math.min(2 * retryMilliseconds, longestRetryMilliseconds)), retryMilliseconds);
  }

  session.signal.addEventListener("abort", drop);
  socket.onopen = () => socket.send(JSON.stringify({ type: "connection_init", payload: authorization }));
  socket.onclose = ({ code }) => {
    drop();
    // A close frame has room for only a part of the cause. This ends the session with all of it.
    if (code === tokenRefused) query("Viewer");
  };
  socket.onmessage = ({ data }) => {
    heard = true;
    const message = JSON.parse(data);
    if (message.type !== "connection_ack") return deliver(message);
    ready = socket;
    retryMilliseconds = 500;
    for (const id of subscriptions.keys()) renew(id, socket);
    connection.dispatchEvent(new Event("up"));
  };
}
