// The example tabs, with variables that name things on this server's own broker.

/** @typedef {(request: {query: string, operationName?: string, variables?: object}, signal?: AbortSignal) => Promise<any>} Ask */
/** @typedef {{queue: string, address: string}} Row */
/** @typedef {{name: string, consumers: {id: string, stalled: boolean}[] | null}} Consumed */

// GraphiQL leaves out the variables of the first tab, so that one takes none.
const examples = [
  "examples/queues.graphql",
  "examples/hung-consumer.graphql",
  "examples/browse.graphql",
  "examples/dead-letters.graphql",
  "examples/retry.graphql",
  "examples/publish.graphql",
  "examples/live-depths.graphql",
  "examples/audit-trail.graphql",
];

// A busy broker can keep a browse waiting for a minute.
const discoveryMilliseconds = 3000;

/** @param {string} path */
async function load(path) {
  const response = await fetch(new URL(path, import.meta.url));
  if (!response.ok) throw new Error(`${path} gave the status ${response.status}`);
  return response.text();
}

/**
 * Finds values for the examples' variables, by name. What is not there, or
 * not the caller's to see, is undefined.
 * @param {Ask} ask
 * @returns {Promise<Record<string, unknown>>}
 */
async function discover(ask) {
  const query = await load("discovery.graphql");
  const signal = AbortSignal.timeout(discoveryMilliseconds);
  const find = (/** @type {string} */ operationName, variables = {}) =>
    ask({ query, operationName, variables }, signal).catch(() => undefined);

  /** @type {{name: string, state: string}[]} */
  const brokers = (await find("Brokers"))?.brokers ?? [];
  const broker = brokers.find(({ state }) => state === "ACTIVE")?.name;
  if (!broker) return {};

  /** @type {{deepest: Row[], dead: Row[]}} */
  const { deepest, dead } = (await find("Queues", { broker })) ?? { deepest: [], dead: [] };
  const ordinary = deepest.find((row) => !dead.some(({ queue }) => queue === row.queue)) ?? deepest[0];
  const deadLetterQueue = (dead[0] ?? ordinary)?.queue;
  if (!deadLetterQueue) return { broker };

  /** @type {Consumed[]} */
  const consumed = (await find("Consumers", { broker }))?.queues?.nodes ?? [];
  const stalled = consumed.flatMap(({ name, consumers }) =>
    (consumers ?? []).filter(({ stalled }) => stalled).map(({ id }) => ({ stuckQueue: name, consumerId: id })),
  );
  // A healthy consumer is never put forward to be closed.
  const hung = stalled[0] ?? { stuckQueue: ordinary?.queue, consumerId: "the id of a stalled consumer" };

  const first = (await find("FirstMessage", { broker, queue: deadLetterQueue }))?.queue?.messages?.nodes[0];
  const message = first && { broker, queue: deadLetterQueue, ...first };
  return { broker, queue: ordinary?.queue, address: ordinary?.address, deadLetterQueue, message, ...hung };
}

/**
 * Returns a tab for each example that can run here.
 * @param {Ask} ask
 */
export async function exampleTabs(ask) {
  const [found, queries] = await Promise.all([discover(ask), Promise.all(examples.map(load))]);
  return queries.flatMap((query) => {
    const { definitions } = GraphiQL.GraphQL.parse(query);
    const names = definitions.flatMap((operation) => operation.variableDefinitions.map(({ variable }) => variable.name.value));
    if (names.some((name) => found[name] === undefined)) return [];
    const variables = Object.fromEntries(names.map((name) => [name, found[name]]));
    return [{ query, variables: names.length > 0 ? JSON.stringify(variables, null, 2) : "" }];
  });
}
