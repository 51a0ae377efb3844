// GraphiQL, and what both pages do when fletch hangs or stops.
import assert from "node:assert/strict";
import { test } from "node:test";

import { admin, backstage, bodies, broker, button, eventually, fletchURL, numbered, proxiedURL, Scene, shows } from "./browser.js";

const result = (page) => page.locator(".result-window");

// graphiQL opens the page, signed in, at one of its examples.
async function graphiQL(scene, { name, secret }, tab, url = fletchURL) {
  const page = await scene.page();
  await page.goto(`${url}/#token=${secret}`);
  await shows(page.locator(".signed-in"), new RegExp(`token:${name}`));
  assert.equal(page.url(), `${url}/`);
  await page.getByRole("button", { name: tab, exact: true }).click();
  // GraphiQL takes a moment to read a tab's operation, and until then would send the name of the last.
  await eventually(async () => assert.ok((await page.evaluate(() => Object.values(sessionStorage))).includes(tab)));
  return page;
}

const run = (page) => page.locator(".graphiql-execute-button").click();

// bothPages has the dashboard on a queue of one message, and GraphiQL subscribed to its depth.
async function bothPages(t) {
  const scene = new Scene(t);
  const queue = await scene.queue("orders", numbered(1));
  const [dashboard, editor] = [await scene.dashboard(queue, "reader"), await graphiQL(scene, await scene.token("viewer"), "LiveDepths")];
  await run(editor);
  await shows(result(editor), /"depth": 1,/);
  await shows(dashboard.locator("#connection"), ["Live"]);
  await shows(bodies(dashboard), ["message 1"]);
  return { scene, queue, dashboard, editor };
}

test("GraphiQL shows each result of a subscription, and asks for a token when its own is revoked", async (t) => {
  const scene = new Scene(t);
  const [queue, token] = [await scene.queue("orders", numbered(1)), await scene.token("viewer")];
  const page = await graphiQL(scene, token, "LiveDepths");
  await run(page);
  await shows(result(page), /"depth": 1,/);
  await backstage("send", { queue, messages: numbered(2) });
  await shows(result(page), /"depth": 3,/);
  await admin("mutation($name: String!) { tokenRevoke(name: $name) { error { message } } }", { name: token.name });
  await shows(page.locator("#sign-in"), /no longer accepts/);
});

test("GraphiQL stops a subscription, shows why another failed, and opens none with a revoked token", async (t) => {
  const scene = new Scene(t);
  await scene.queue("orders", numbered(1));
  const token = await scene.token("viewer");
  const page = await graphiQL(scene, token, "LiveDepths");
  const [socket] = await Promise.all([page.waitForEvent("websocket"), run(page)]);
  await shows(result(page), /"depth": 1,/);
  await Promise.all([socket.waitForEvent("close"), run(page)]);
  const tooMany = "subscription LiveDepths { queueDepths(first: 999999) { depth } }";
  await page.locator(".graphiql-query-editor .CodeMirror").evaluate((node, text) => node.CodeMirror.setValue(text), tooMany);
  await run(page);
  await shows(result(page), /LIMIT_EXCEEDED/);
  await admin("mutation($name: String!) { tokenRevoke(name: $name) { error { message } } }", { name: token.name });
  await run(page);
  await shows(page.locator("#sign-in"), /no longer accepts/);
});

test("GraphiQL works under a prefix, and says when a proxy keeps its WebSocket from opening", async (t) => {
  const scene = new Scene(t);
  await scene.queue("orders");
  const page = await graphiQL(scene, await scene.token("viewer"), "LiveDepths", proxiedURL);
  await run(page);
  await shows(result(page), /WebSocket does not open.*Upgrade/);
});

test("both pages notice a server that hangs, and go on when it does", async (t) => {
  const { scene, queue, dashboard, editor } = await bothPages(t);
  const asking = await graphiQL(scene, await scene.token("viewer"), "Queues");
  t.after(() => backstage("wakeFletch"));
  await backstage("hangFletch");
  const hungAt = Date.now();
  await run(asking);
  await shows(dashboard.locator("#connection"), /Connection lost/);
  await shows(result(editor), /no answer from fletch/);
  assert.ok(Date.now() - hungAt < 20_000, "two pings take 6 s");
  await shows(asking.locator("#hangs"), /still waiting/);

  await backstage("send", { queue, messages: numbered(1) });
  await backstage("wakeFletch");
  await shows(dashboard.locator("#connection"), ["Live"]);
  await shows(dashboard.locator("#depths .depth"), ["2"]);
  await shows(result(editor), /"depth": 2,/);
  await shows(result(asking), /"data"/);
  await shows(asking.locator("#hangs"), []);

  await asking.route(`${fletchURL}/graphql`, (route) => route.abort());
  await run(asking);
  await shows(result(asking), /No answer came from fletch/);
});

test("both pages recover from a restart, with no banner left and no token asked for", async (t) => {
  const { scene, queue, dashboard, editor } = await bothPages(t);
  const reloaded = await scene.dashboard(queue, "reader");
  await shows(bodies(reloaded), ["message 1"]);
  t.after(() => backstage("startFletch"));
  await backstage("stopFletch");
  await shows(result(editor), /no answer from fletch/);
  await button(dashboard, "Refresh").click();
  await shows(dashboard.locator("#messages-problem"), /No answer/);
  await shows(dashboard.locator("#origins-notices"), /No answer/);
  await reloaded.reload();
  await shows(reloaded.locator("#start-problem"), /No answer/);
  await shows(reloaded.locator("#sign-in"), []);

  await backstage("send", { queue, messages: [{ text: "meanwhile" }] });
  // fletch is back before its broker.
  t.after(() => backstage("mend"));
  await backstage("loseAnswers");
  await backstage("startFletch");
  for (const page of [dashboard, reloaded]) {
    await shows(page.locator("#connection"), ["Live"]);
    await shows(page.locator("#messages-problem"), new RegExp(broker));
    await shows(page.locator(".problem", { hasText: fletchURL }), []);
  }
  await backstage("mend");
  await shows(result(editor), /"depth": 2,/);
  for (const page of [dashboard, reloaded]) {
    await shows(bodies(page), ["message 1", "meanwhile"]);
    await shows(page.locator(".problem"), []);
  }
});
