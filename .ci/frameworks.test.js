// Runs Apollo Client and urql against a real server. e2e/interop_test.go starts that server, and this file.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { ApolloClient, ApolloLink, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { BatchHttpLink } from "@apollo/client/link/batch-http";
import { PersistedQueryLink } from "@apollo/client/link/persisted-queries";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { Client, fetchExchange } from "@urql/core";
import { persistedExchange } from "@urql/exchange-persisted";
import { createClient } from "graphql-ws";
import { filter, firstValueFrom } from "rxjs";
import WebSocket from "ws";

const { FLETCH_URL: uri, FLETCH_TOKEN: token, FLETCH_BROKER: broker, FLETCH_PREFIX: prefix } = process.env;
const headers = { Authorization: `Bearer ${token}` };
const http = new HttpLink({ uri, headers });
const apollo = (link, cache = new InMemoryCache()) => new ApolloClient({ link, cache });

let queues = 0;

async function mutate(field) {
  const { data } = await apollo(http).mutate({ mutation: gql(`mutation { done: ${field} { error { message } } }`) });
  assert.equal(data.done.error, null);
}

// newQueue returns its name, and the way to write a query for some of its fields.
async function newQueue() {
  const name = `${prefix}.framework${++queues}`;
  await mutate(`queueCreate(input: {broker: "${broker}", name: "${name}"})`);
  return [name, (fields, fragments = "") => ({ query: gql(`{ queue(broker: "${broker}", name: "${name}") { id ${fields} } } ${fragments}`) })];
}

// recording is fetch, and notes whether each request has the text of its query.
const recording = (sent) => (url, init) => {
  sent.push(new URL(url).searchParams.has("query") || "query" in JSON.parse(init.body ?? "{}") ? "text" : "hash");
  return fetch(url, init);
};

// Each gives the way to run a query with automatic persisted queries.
const persisting = {
  "Apollo Client"(fetch, useGETForHashedQueries) {
    const sha256 = (text) => createHash("sha256").update(text).digest("hex");
    const client = apollo(new PersistedQueryLink({ sha256, useGETForHashedQueries }).concat(new HttpLink({ uri, headers, fetch })));
    return (query) => client.query({ query });
  },
  urql(fetch, preferGetForPersistedQueries) {
    const client = new Client({ url: uri, fetch, fetchOptions: { headers }, exchanges: [persistedExchange({ preferGetForPersistedQueries }), fetchExchange] });
    return (query) => client.query(query, {}).toPromise();
  },
};

for (const [name, connect] of Object.entries(persisting)) {
  for (const method of ["GET", "POST"]) {
    test(`${name} tries a persisted query by ${method} once, and then sends the text`, async () => {
      const sent = [];
      const run = connect(recording(sent), method === "GET");
      assert.equal((await run(gql("{ viewer { subject } }"))).data.viewer.subject, "token:admin");
      assert.equal((await run(gql("{ brokers { name } }"))).data.brokers[0].name, broker);
      assert.deepEqual(sent, ["hash", "text", "text"]);
    });
  }
}

test("Apollo Client's batches are refused in plain words", async () => {
  await assert.rejects(apollo(new BatchHttpLink({ uri, headers })).query({ query: gql("{ viewer { subject } }") }), /Turn batching off/);
});

test("forty components can each select the id and the depth", async () => {
  const [, ask] = await newQueue();
  const names = Array.from({ length: 40 }, (_, i) => `Component${i}`);
  const fragments = names.map((name) => `fragment ${name} on Queue { id stats { id depth } }`);
  const { data } = await apollo(http).query(ask(names.map((name) => `...${name}`).join(" "), fragments.join(" ")));
  assert.equal(data.queue.stats.depth, 0);
});

test("Apollo's default cache keeps two queries for a queue's stats", async () => {
  const [[, ask], client] = [await newQueue(), apollo(http)];
  await client.query(ask("stats { id depth }"));
  await client.query(ask("stats { id consumers }"));
  const { depth, consumers } = client.readQuery(ask("stats { id depth consumers }")).queue.stats;
  assert.deepEqual([depth, consumers], [0, 0]);
});

test("a subscription updates Queue.stats in Apollo's default cache, and the history does not", async (t) => {
  const [name, ask] = await newQueue();
  const sockets = createClient({ url: uri.replace(/^http/, "ws"), webSocketImpl: WebSocket, connectionParams: headers });
  const client = apollo(ApolloLink.split(({ operationType }) => operationType === "subscription", new GraphQLWsLink(sockets), http));
  const depth = ask("stats { id depth }");
  assert.equal((await client.query(depth)).data.queue.stats.depth, 0);
  const following = client.subscribe({ query: gql(`subscription { queueDepth(broker: "${broker}", queue: "${name}") { id depth } }`) }).subscribe(() => {});
  t.after(() => sockets.dispose());

  const past = { query: gql(`{ queueHistory(filter: {names: ["${name}"]}, from: 0) { id time depth } }`), fetchPolicy: "network-only" };
  let rows = [];
  while (rows.length < 2) rows = (await client.query(past)).data.queueHistory;

  await mutate(`messagePublish(input: {broker: "${broker}", address: "${name}", text: "a"})`);
  await firstValueFrom(client.watchQuery({ ...depth, fetchPolicy: "cache-only" }).pipe(filter(({ data }) => data?.queue.stats.depth === 1)));
  following.unsubscribe();
  assert.deepEqual(client.readQuery(past).queueHistory, rows);
});

// keepsBoth reports whether the cache still has the answer to one query after that to another.
async function keepsBoth(cache, first, second) {
  const client = apollo(http, cache);
  await client.query(first);
  await client.query(second);
  return client.readQuery(first) !== null;
}

async function pairsWithNoID() {
  const [, ask] = await newQueue();
  const root = (fields) => ({ query: gql(`{ ${fields} }`) });
  return [
    [root, "viewer { % }", "subject", "groups"],
    [ask, "broker { id environment { % } }", "name", "guarded"],
    [ask, "broker { id transactions { % } }", "inDoubtCount", "heuristicallyCommitted"],
    [ask, "address { id stats { % } }", "routed", "pages"],
    [ask, "address { id settings { % } }", "fullPolicy", "maxSizeBytes"],
  ].map(([write, around, ...fields]) => fields.map((field) => write(around.replace("%", field))));
}

test("in Apollo's default cache, objects with no id replace each other", async () => {
  for (const pair of await pairsWithNoID()) assert.equal(await keepsBoth(new InMemoryCache(), ...pair), false);
});

test("the manual's type policies merge them", async () => {
  const manual = readFileSync(new URL("../docs/frontends.md", import.meta.url), "utf8");
  const makeCache = new Function("InMemoryCache", `return ${manual.match(/new InMemoryCache\(.*?\n}\)/s)[0]}`);
  for (const pair of await pairsWithNoID()) assert.equal(await keepsBoth(makeCache(InMemoryCache), ...pair), true);
});
