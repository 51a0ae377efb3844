// Drives the example dashboard and GraphiQL in headless Chromium. e2e/browser_test.go
// starts a real server and broker, and this file.
import assert from "node:assert/strict";
import { after, test } from "node:test";

import { admin, artemis, broker, browser, depth, eventually, fletchURL, link, numbered, Scene, shows } from "./browser.js";

after(() => browser.close());

const button = (within, name) => within.getByRole("button", { name, exact: true });
const bodies = (page) => page.locator("#messages summary code");
const texts = (messages) => messages.map(({ text }) => text);

// recorded waits until two seconds of the history have the depth. A deeper sample can replace only the last.
function recorded(queue, wanted) {
  return eventually(async () => {
    const rows = await admin("query($queue: String!) { queueHistory(filter: {names: [$queue]}, from: 0) { depth } }", { queue });
    assert.deepEqual(rows.slice(-2), [{ depth: wanted }, { depth: wanted }]);
  });
}

// drawn waits until the one sparkline has these unbroken lines, each given by its levels, where 1 is the deepest.
function drawn(page, wanted) {
  return eventually(async () => {
    const paths = await page.locator("#depths .line").evaluateAll((lines) => lines.map((line) => line.getAttribute("d")));
    const levels = (path) => [...path.matchAll(/V([\d.]+)/g)].map(([, y]) => Math.round((10 * (31 - y)) / 29) / 10);
    assert.deepEqual(paths.map((path) => [...new Set(levels(path))]), wanted);
  });
}

// grown makes a queue whose history is 0 and then 1.
async function grown(scene) {
  const queue = await scene.queue("orders");
  await recorded(queue, 0);
  await artemis("send", { queue, messages: numbered(1) });
  await recorded(queue, 1);
  return queue;
}

async function browse(page, selector) {
  await page.getByLabel("Selector").fill(selector);
  await page.keyboard.press("Enter");
}

async function confirm(page, verb, fields = {}) {
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(value);
  await button(dialog, verb).click();
}

test("a sparkline starts from the history, goes on live, and has a gap where the broker was silent", async (t) => {
  const scene = new Scene(t);
  const queue = await grown(scene);
  const page = await scene.dashboard(null, "viewer");
  await drawn(page, [[0, 1]]);
  assert.doesNotMatch(page.url(), /token/);

  await page.getByRole("link", { name: queue }).press("Enter");
  await artemis("send", { queue, messages: numbered(1) });
  await shows(page.locator("#depths .depth"), ["2"]);
  await shows(page.locator("#stats dd").first(), ["2"]);
  await recorded(queue, 2);

  t.after(() => artemis("mend"));
  await artemis("loseAnswers");
  await shows(page.locator("#depths .depth"), ["stale2"]);
  await shows(page.locator("#stats-notices"), /Stale: these figures are from/);
  await shows(page.locator("#silent-brokers"), new RegExp(broker));
  await artemis("mend");
  await shows(page.locator("#depths .depth"), ["2"]);
  await shows(page.locator("#silent-brokers"), []);
  await drawn(page, [[0, 0.5, 1], [1]]);
  await page.reload();
  await drawn(page, [[0, 0.5, 1], [1]]);
});

test("a lost connection is shown and mended, and the end of a token asks for another", async (t) => {
  const scene = new Scene(t);
  const queue = await scene.queue("orders", numbered(1));
  const [page, token] = [await scene.page(), await scene.token("reader")];
  let socket;
  let cut = false;
  await page.routeWebSocket(/graphql/, (route) => (cut ? route.close() : (socket = route).connectToServer()));
  await page.goto(link(token, queue));
  await shows(page.locator("#depths .depth"), ["1"]);

  cut = true;
  await socket.close();
  await shows(page.locator("#connection"), /Connection lost/);
  await artemis("send", { queue, messages: numbered(2) });
  cut = false;
  await shows(page.locator("#connection"), ["Live"]);
  await shows(page.locator("#depths .depth"), ["3"]);

  await admin("mutation($name: String!) { tokenRevoke(name: $name) { error { message } } }", { name: token.name });
  await shows(page.locator("#sign-in-problem"), /revoked/);
  await shows(bodies(page), []);
  await page.reload();
  await shows(page.locator("#sign-in-problem"), /revoked/);
  await page.getByLabel("Token").fill((await scene.token("reader")).secret);
  await page.keyboard.press("Enter");
  await shows(bodies(page), ["message 1", "message 1", "message 2"]);
});

test("messages are paged and selected, and a bad selector is explained", async (t) => {
  const scene = new Scene(t);
  const messages = numbered(23);
  const page = await scene.dashboard(await scene.queue("orders", messages), "reader");
  await shows(bodies(page), texts(messages.slice(0, 10)));
  assert.ok(await button(page, "Previous").isDisabled());
  await button(page, "Next").press("Enter");
  await shows(bodies(page), texts(messages.slice(10, 20)));
  await page.keyboard.press("Enter");
  await shows(bodies(page), texts(messages.slice(20)));
  await shows(page.locator("#page"), ["Page 3 · 23 in all"]);
  assert.ok(await button(page, "Next").isDisabled());
  await button(page, "Previous").click();
  await shows(bodies(page), texts(messages.slice(10, 20)));

  await browse(page, "n >");
  await shows(page.locator("#messages-problem"), /selector/);
  await shows(bodies(page), []);
  await browse(page, "n > 21");
  await shows(bodies(page), texts(messages.slice(21)));
  await shows(page.locator("#page"), ["Page 1 · 2 in all"]);
  await shows(page.locator("#messages-problem"), []);
});

test("only a masked caller sees a masked badge, and only the other sees the card", async (t) => {
  const scene = new Scene(t);
  const queue = await scene.queue("payments", [{ text: '{"card":"4242424242424242"}' }]);
  const input = { name: "cards", queue, fields: [{ kind: "BODY", path: "card", method: "LAST_FOUR" }] };
  await admin("mutation($input: MaskingRuleInput!) { maskingRulePut(input: $input) { error { message } } }", { input });
  t.after(() => admin('mutation { maskingRuleDelete(name: "cards") { error { message } } }'));

  const page = await scene.dashboard(queue, "reader");
  await shows(bodies(page), ['{"card":"••••4242"}']);
  await shows(page.locator("#messages .badge"), ["masked"]);
  await page.goto(link(await scene.token("reader", "messages.read.unmasked"), queue));
  await shows(bodies(page), ['{"card":"4242424242424242"}']);
  await shows(page.locator("#messages .badge"), []);
});

test("a cut body and a count that is a lower bound say so", async (t) => {
  const scene = new Scene(t);
  const queue = await scene.queue("orders", [], { maxSizeMessages: 2, addressFullMessagePolicy: "PAGE" });
  const scheduled = { deliverAt: new Date(Date.now() + 3_600_000), properties: { n: 9 } };
  for (const message of [{ text: "long ".repeat(100) }, ...numbered(6), scheduled]) await artemis("send", { queue, messages: [message] });

  const page = await scene.dashboard(queue, "reader");
  await shows(page.locator("summary .badge"), ["cut"]);
  await page.locator("summary").first().press("Enter");
  await shows(page.locator("details .notices"), /only the start of this body/);
  await browse(page, "n > 0");
  await shows(page.locator("#page"), /at least \d in all/);
});

test("markup in a message or a queue's name stays text, and fits a narrow window", async (t) => {
  const scene = new Scene(t);
  const markup = "<img src=x onerror=alert(1)><i>wide";
  const dead = await scene.queue(`dead${markup}`);
  const origin = await scene.failing(markup, [{ text: markup, properties: { [markup]: markup } }], dead);
  // Without the page's policy, so that it is the code that is tested.
  const page = await scene.page({ bypassCSP: true, viewport: { width: 360, height: 700 } });
  await page.goto(link(await scene.token("operator")));
  await page.getByRole("link", { name: dead }).click();
  await shows(page.locator("#queue-name"), [dead]);
  await shows(bodies(page), [markup]);
  await page.locator("summary").click();
  await shows(page.locator("details pre"), [markup]);
  await shows(page.locator("details dl > *").filter({ hasText: /^<img/ }), [markup, markup]);
  await button(page, `Retry from ${origin}`).click();
  await shows(page.locator("#confirm-notices"), /go back to.*<img src=x/);
  assert.equal(await page.locator("img[onerror], i").count(), 0);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});

test("a viewer sees the origins, and is told why there is no retry and no message", async (t) => {
  const scene = new Scene(t);
  const dead = await scene.queue("dead");
  const origins = [await scene.failing("orders", numbered(3), dead), await scene.failing("mail", numbered(1), dead)];
  const page = await scene.dashboard(dead, "viewer");
  await shows(page.locator("#origins .link"), origins);
  await shows(page.locator("#origins .amount"), ["3", "1"]);
  assert.ok(await button(page, `Retry from ${origins[0]}`).isDisabled());
  await shows(page.locator("#origins-notices"), /messages\.write/);
  await shows(page.locator("#messages-problem"), /messages\.read/);
});

test("a retry is previewed, confirmed, paused, resumed and cancelled", async (t) => {
  const scene = new Scene(t);
  const dead = await scene.queue("dead");
  const [orders, mail] = [await scene.failing("orders", numbered(900), dead), await scene.failing("mail", numbered(3), dead)];
  const page = await scene.dashboard(dead, "operator");
  const done = () => page.locator("#progress").evaluate((bar) => bar.value);
  const passes = (least) => eventually(async () => assert.ok((await done()) > least));
  async function restsAs(state) {
    await shows(page.locator("#state"), [state]);
    const moved = await done();
    await shows(page.locator("#done"), [`${moved} of 900 done`]);
    assert.deepEqual([await depth(orders), await depth(mail), await depth(dead)], [moved, 0, 903 - moved]);
    await shows(page.locator("#origins .amount"), [String(900 - moved), "3"]);
    return moved;
  }

  await button(page, `Retry from ${orders}`).click();
  await shows(page.locator("#matches"), ["Matching now: 900"]);
  await shows(page.locator("#confirm-notices"), new RegExp(`go back to.*${orders}`));
  assert.equal(await depth(dead), 903);
  // At this pace it would outlast the test's time limit.
  await confirm(page, "Retry", { Reason: "the consumer is mended", "Messages a second": "4" });
  await shows(page.locator("#state"), ["Running"]);
  await passes(await done());
  assert.ok(await button(page, "Resume…").isDisabled());
  await button(page, "Pause").click();
  const paused = await restsAs("Paused");

  await page.reload();
  await button(page, "Resume…").click();
  await confirm(page, "Resume");
  await passes(paused);
  await button(page, "Cancel…").click();
  await shows(page.locator("#confirm-notices li"), /\w/);
  await confirm(page, "Cancel it");
  await restsAs("Cancelled");
  await shows(page.locator("#steering"), []);
  const trail = await admin('query($dead: String) { auditEntries(filter: {queue: $dead, action: "bulkRetry"}) { nodes { reason } } }', { dead });
  assert.equal(trail.nodes.at(-1).reason, "the consumer is mended");
});

test("a retry is refused if more match than were confirmed, and otherwise runs to its end", async (t) => {
  const scene = new Scene(t);
  const dead = await scene.queue("dead");
  const queue = await scene.failing("orders", numbered(5), dead);
  const page = await scene.dashboard(dead, "operator");
  await button(page, `Retry from ${queue}`).press("Enter");
  await shows(page.locator("#matches"), ["Matching now: 5"]);
  await artemis("send", { queue, messages: numbered(1) });
  await artemis("deadLetter", { queue });
  await page.keyboard.press("Enter");
  await shows(page.locator("#confirm-notices .problem"), /^Refused\..*expectAtMost/);
  assert.equal(await depth(dead), 6);

  await confirm(page, "Retry", { "Refuse if more": "6" });
  await shows(page.locator("#state"), ["Succeeded"]);
  await shows(page.locator("#done"), ["6 of 6 done"]);
  await shows(bodies(page), []);
  assert.deepEqual([await depth(queue), await depth(dead)], [6, 0]);
});

test("a confirmation whose answer is lost is unknown, and cannot be sent again", async (t) => {
  const scene = new Scene(t);
  const dead = await scene.queue("dead");
  const queue = await scene.failing("orders", numbered(2), dead);
  const page = await scene.dashboard(dead, "operator");
  await button(page, `Retry from ${queue}`).click();
  await shows(page.locator("#matches"), ["Matching now: 2"]);
  await page.route(`${fletchURL}/graphql`, async (route) => {
    if (route.request().postDataJSON().operationName !== "Retry") return route.continue();
    await route.fetch();
    await route.abort();
  });
  await confirm(page, "Retry");
  await shows(page.locator("#confirm-notices"), /^Unknown\..*may have been done/);
  assert.ok(await page.locator("#go").isDisabled());
  await shows(page.locator("#state"), ["Succeeded"]);
  await shows(bodies(page), []);
  assert.equal(await depth(queue), 2);
});

test("an action that the broker never answered is unknown", async (t) => {
  const scene = new Scene(t);
  const [queue, target] = [await scene.queue("orders", numbered(2)), await scene.queue("target")];
  t.after(() => artemis("mend"));
  await artemis("loseAnswers", { call: "moveMessages" });
  const move = "mutation($match: MessageMatch!, $target: String!) { bulkMove(match: $match, target: $target) { error { message } } }";
  await admin(move, { match: { broker, queue, all: true }, target });
  const page = await scene.dashboard(queue, "viewer");
  await shows(page.locator("#state"), ["Unknown"]);
  await shows(page.locator("#done"), /^about /);
  await shows(page.locator("#action-notices .warning"), /look/i);
});

test("GraphiQL opens signed in, and shows each result of a running subscription", async (t) => {
  const scene = new Scene(t);
  const queue = await scene.queue("orders", numbered(1));
  const [page, { name, secret }] = [await scene.page(), await scene.token("viewer")];
  await page.goto(`${fletchURL}/#token=${secret}`);
  await shows(page.locator(".signed-in"), new RegExp(`token:${name}`));
  assert.equal(page.url(), `${fletchURL}/`);

  await page.getByRole("button", { name: "LiveDepths" }).click();
  // GraphiQL takes a moment to read a tab's operation, and until then would send the name of the last.
  const stored = () => page.evaluate(() => Object.values(sessionStorage));
  await eventually(async () => assert.ok((await stored()).includes("LiveDepths")));
  await page.locator(".graphiql-execute-button").click();
  await shows(page.locator(".result-window"), /"depth": 1,/);
  await artemis("send", { queue, messages: numbered(2) });
  await shows(page.locator(".result-window"), /"depth": 3,/);
});
