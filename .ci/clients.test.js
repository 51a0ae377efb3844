// Runs the published GraphQL clients against a real server. e2e/interop_test.go
// starts that server, and this file.
import assert from "node:assert/strict";
import { test } from "node:test";

import { auditServer } from "graphql-http";
import { createClient as createEventClient } from "graphql-sse";
import { createClient as createSocketClient } from "graphql-ws";
import { SubscriptionClient } from "subscriptions-transport-ws";
import WebSocket from "ws";

const { FLETCH_URL: url, FLETCH_TOKEN: token, FLETCH_BROKER: broker, FLETCH_PREFIX: prefix } = process.env;
const socketURL = url.replace(/^http/, "ws");

// Each gives subscribe(request, sink), which returns the way to unsubscribe, and close().
const clients = {
  "graphql-ws"(Authorization) {
    const client = createSocketClient({ url: socketURL, webSocketImpl: WebSocket, connectionParams: { Authorization }, retryAttempts: 0 });
    return { subscribe: client.subscribe, close: client.dispose };
  },
  "graphql-sse"(Authorization) {
    const client = createEventClient({ url, headers: { Authorization }, retryAttempts: 0 });
    return { subscribe: client.subscribe, close: client.dispose };
  },
  "subscriptions-transport-ws"(Authorization) {
    let refuse;
    const connectionCallback = (error) => error && refuse(error);
    const client = new SubscriptionClient(socketURL, { lazy: true, connectionParams: { Authorization }, connectionCallback }, WebSocket);
    const subscribe = (request, sink) => {
      refuse = sink.error;
      return client.request(request).subscribe(sink).unsubscribe;
    };
    return { subscribe, close: () => client.close() };
  },
};

// follow gives an operation's events one at a time: {result}, {error} or {complete}.
function follow(client, query, variables) {
  const events = [];
  let arrived = () => {};
  const push = (event) => {
    events.push(event);
    arrived();
  };
  const stop = client.subscribe(
    { query, variables },
    { next: (result) => push({ result }), error: (error) => push({ error }), complete: () => push({ complete: true }) },
  );
  const next = async () => {
    if (events.length === 0) await new Promise((resolve) => (arrived = resolve));
    return events.shift();
  };
  return { next, stop };
}

// codeOf finds the code wherever a protocol puts its errors.
const codeOf = ({ result, error }) => [result?.errors ?? error].flat()[0].extensions.code;

for (const [name, connect] of Object.entries(clients)) {
  test(`${name} runs mutations, and follows a queue until it is deleted`, async (t) => {
    const client = connect(`Bearer ${token}`);
    t.after(client.close);
    const variables = { broker, queue: `${prefix}.${name}` };
    const declared = "($broker: String!, $queue: String!)";
    const mutate = async (field, more = "") => {
      const answer = follow(client, `mutation${declared} { done: ${field} { error { message } ${more} } }`, variables);
      const { done } = (await answer.next()).result.data;
      assert.equal(done.error, null);
      assert.deepEqual(await answer.next(), { complete: true });
      return done;
    };
    const watch = (field) => follow(client, `subscription${declared} { queueDepth(broker: $broker, queue: $queue) { ${field} } }`, variables);
    const state = (queueDepth) => ({ result: { data: { queueDepth } } });

    await mutate("queueCreate(input: {broker: $broker, name: $queue})");
    const depth = watch("depth");
    const leaving = watch("depth");
    const consumers = watch("consumers");
    assert.deepEqual(await depth.next(), state({ depth: 0 }));
    assert.deepEqual(await leaving.next(), state({ depth: 0 }));
    assert.deepEqual(await consumers.next(), state({ consumers: 0 }));
    leaving.stop();
    await mutate('messagePublish(input: {broker: $broker, address: $queue, text: "a"})');
    assert.deepEqual(await depth.next(), state({ depth: 1 }));
    const { action } = await mutate('bulkDelete(match: {broker: $broker, queue: $queue, all: true}, reason: "a test")', "action { id }");
    const progress = follow(client, "subscription($id: ID!) { bulkAction(id: $id) { state } }", action);
    while ((await progress.next()).result.data.bulkAction.state !== "SUCCEEDED");
    assert.deepEqual(await progress.next(), { complete: true });
    assert.deepEqual(await depth.next(), state({ depth: 0 }));

    await mutate('queueDelete(broker: $broker, queue: $queue, reason: "a test")');
    assert.equal(codeOf(await depth.next()), "NOT_FOUND");
    assert.equal(codeOf(await consumers.next()), "NOT_FOUND");
    assert.equal(codeOf(await follow(client, "subscription { nothing }").next()), "INVALID_INPUT");
  });

  test(`${name} is told when its token is wrong`, async (t) => {
    const client = connect("Bearer wrong");
    t.after(client.close);
    const { error } = await follow(client, "subscription { queueDepths { depth } }").next();
    assert.match(error.reason ?? error.message, /token is not known|401/);
  });
}

test("the audit of graphql-http scores 61 of 61", async () => {
  const fetchFn = (input, init) => fetch(input, { ...init, headers: { ...init?.headers, Authorization: `Bearer ${token}` } });
  const results = await auditServer({ url, fetchFn });
  const failed = results.filter(({ status }) => status !== "ok").map(({ id, name, reason }) => `${id} ${name}: ${reason}`);
  assert.deepEqual(failed, []);
  assert.equal(results.length, 61);
});
