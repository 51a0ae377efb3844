// What the example dashboard shows.
import assert from "node:assert/strict";
import { test } from "node:test";

import { admin, backstage, bodies, broker, browse, button, eventually, link, numbered, Scene, shows } from "./browser.js";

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
  await backstage("send", { queue, messages: numbered(1) });
  await recorded(queue, 1);
  return queue;
}

test("a sparkline starts from the history, goes on live, and has a gap where the broker was silent", async (t) => {
  const scene = new Scene(t);
  const queue = await grown(scene);
  const page = await scene.dashboard(null, "viewer");
  await drawn(page, [[0, 1]]);
  assert.doesNotMatch(page.url(), /token/);

  await page.locator("#depths").getByRole("link", { name: queue }).press("Enter");
  await backstage("send", { queue, messages: numbered(1) });
  await shows(page.locator("#depths .depth"), ["2"]);
  await shows(page.locator("#stats dd").first(), ["2"]);
  await recorded(queue, 2);

  t.after(() => backstage("mend"));
  await backstage("loseAnswers");
  await shows(page.locator("#depths .depth"), ["stale2"]);
  await shows(page.locator("#stats-notices"), /Stale: these figures are from/);
  await shows(page.locator("#findings b"), new RegExp(broker));
  await backstage("mend");
  await shows(page.locator("#depths .depth"), ["2"]);
  await shows(page.locator("#findings b"), []);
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
  await backstage("send", { queue, messages: numbered(2) });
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

test("a row says whether its card is masked or unmasked, and one look is one entry of the trail", async (t) => {
  const scene = new Scene(t);
  const queue = await scene.queue("payments", [{ text: '{"card":"4242424242424242"}' }]);
  const input = { name: "cards", queue, fields: [{ kind: "BODY", path: "card", method: "LAST_FOUR" }] };
  await admin("mutation($input: MaskingRuleInput!) { maskingRulePut(input: $input) { error { message } } }", { input });
  t.after(() => admin('mutation { maskingRuleDelete(name: "cards") { error { message } } }'));

  const page = await scene.dashboard(queue, "reader");
  await shows(bodies(page), ['{"card":"••••4242"}']);
  await shows(page.locator("#messages .badge"), ["masked"]);
  const token = await scene.token("reader", "messages.read.unmasked");
  await page.goto(link(token, queue));
  await shows(bodies(page), ['{"card":"4242424242424242"}']);
  await shows(page.locator("#messages .badge"), ["unmasked"]);
  await shows(page.locator("#stats dd").first(), ["1"]);
  const trail = "query($actor: String) { auditEntries(filter: {actor: $actor}) { nodes { action } } }";
  assert.equal((await admin(trail, { actor: `token:${token.name}` })).nodes.length, 1);
});

test("a cut body and a count that is a lower bound say so", async (t) => {
  const scene = new Scene(t);
  const queue = await scene.queue("orders", [], { maxSizeMessages: 2, addressFullMessagePolicy: "PAGE" });
  const scheduled = { deliverAt: new Date(Date.now() + 3_600_000), properties: { n: 9 } };
  for (const message of [{ text: "long ".repeat(100) }, ...numbered(6), scheduled]) await backstage("send", { queue, messages: [message] });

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
  await page.locator("#depths").getByRole("link", { name: dead }).click();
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

test("queues are listed deepest first, with their whole names, and keep the focus as they move", async (t) => {
  const scene = new Scene(t);
  const long = "a.name.that.is.far.too.long.for.one.line.of.the.list";
  const [a, b] = [await scene.queue(`${long}.a`, numbered(1)), await scene.queue(`${long}.b`, numbered(2))];
  const page = await scene.dashboard(null, "viewer");
  const names = page.locator("#depths b");
  await shows(names, [b, a]);
  assert.deepEqual(await names.evaluateAll((all) => all.map((name) => name.scrollWidth > name.clientWidth || name.scrollHeight > name.clientHeight)), [false, false]);
  await page.locator("#depths a").last().focus();
  await backstage("send", { queue: a, messages: numbered(2) });
  await shows(names, [a, b]);
  await shows(page.locator("#depths a:focus b"), [a]);
});

test("a paused queue has a sign and a finding, which leads to it", async (t) => {
  const scene = new Scene(t);
  const queue = await scene.queue("orders", numbered(1));
  const change = (name) => admin(`mutation($broker: String!, $queue: String!) { ${name}(broker: $broker, queue: $queue) { error { message } } }`, { broker, queue });
  await change("queuePause");
  const page = await scene.dashboard(null, "viewer");
  await shows(page.locator("#findings li"), /Warning.*paused/);
  await page.locator("#findings").getByRole("link", { name: queue }).click();
  await shows(page.locator("#queue-name"), [queue]);
  await shows(page.locator("#depths .badge, #paused"), ["paused", "paused"]);
  await change("queueResume");
  await shows(page.locator("#depths .badge, #paused"), []);
  await shows(page.locator("#findings-summary"), ["Nothing"]);
});

test("a queue that is deleted is missing until it is made again", async (t) => {
  const scene = new Scene(t);
  const queue = await scene.queue("orders", [{ text: "old" }]);
  const page = await scene.dashboard(queue, "reader");
  await shows(bodies(page), ["old"]);
  await backstage("destroy", { queue });
  await shows(page.locator("#stats-notices .problem"), /\w/);
  await shows(bodies(page), []);
  await scene.queue("orders", [{ text: "new" }]);
  await shows(page.locator("#stats dd").first(), ["1"]);
  await shows(page.locator(".problem"), []);
  await shows(bodies(page), ["new"]);
});

test("that masked messages are left out is said of a retry, and not of the count that has them", async (t) => {
  const scene = new Scene(t);
  const dead = await scene.queue("dead");
  const payments = await scene.failing("payments", numbered(2), dead);
  const input = { name: "secrets", queue: payments, fields: [{ kind: "PROPERTY", path: "n" }] };
  await admin("mutation($input: MaskingRuleInput!) { maskingRulePut(input: $input) { error { message } } }", { input });
  t.after(() => admin('mutation { maskingRuleDelete(name: "secrets") { error { message } } }'));
  const page = await scene.dashboard(dead, "operator");
  await shows(page.locator("#origins .amount"), ["2"]);
  assert.doesNotMatch(await page.locator("#origins-card").innerText(), /left out/);
  assert.match(await button(page, `Retry from ${payments}`).getAttribute("title"), /left out/);
});
