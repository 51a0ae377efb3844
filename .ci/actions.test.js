// What the example dashboard does to messages.
import assert from "node:assert/strict";
import { test } from "node:test";

import { admin, backstage, bodies, broker, browse, button, depth, eventually, fletchURL, numbered, Scene, shows } from "./browser.js";

async function confirm(page, verb, fields = {}) {
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(value);
  await button(dialog, verb).click();
}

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
  const sent = [];
  page.on("request", (request) => sent.push(request.postDataJSON()?.operationName));
  await button(page, "Pause").dblclick({ delay: 30 });
  const paused = await restsAs("Paused");
  assert.equal(sent.filter((name) => name === "Pause").length, 1);
  await shows(page.locator(":focus"), ["Pause"]);

  await page.reload();
  await button(page, "Resume…").click();
  await confirm(page, "Resume");
  await passes(paused);
  await button(page, "Cancel…").click();
  await shows(page.locator("#confirm-notices li"), /\w/);
  await confirm(page, "Cancel it");
  await restsAs("Cancelled");
  await shows(page.locator("#steering"), []);
  await shows(page.locator(":is(h2, h3):focus"), /\w/);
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
  await backstage("send", { queue, messages: numbered(1) });
  await backstage("deadLetter", { queue });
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
  t.after(() => backstage("mend"));
  await backstage("loseAnswers", { call: "moveMessages" });
  const move = "mutation($match: MessageMatch!, $target: String!) { bulkMove(match: $match, target: $target) { error { message } } }";
  await admin(move, { match: { broker, queue, all: true }, target });
  const page = await scene.dashboard(queue, "viewer");
  await shows(page.locator("#state"), ["Unknown"]);
  await shows(page.locator("#done"), /^about /);
  await shows(page.locator("#action-notices .warning"), /look/i);
});

test("a rate that is no Int is refused, and can be corrected", async (t) => {
  const scene = new Scene(t);
  const dead = await scene.queue("dead");
  const queue = await scene.failing("orders", numbered(2), dead);
  const page = await scene.dashboard(dead, "operator");
  await button(page, `Retry from ${queue}`).click();
  await confirm(page, "Retry", { "Messages a second": "99999999999" });
  await shows(page.locator("#confirm-notices"), /^Refused\..*below 2147483648\.$/);
  assert.equal(await depth(dead), 2);
  await confirm(page, "Retry", { "Messages a second": "100" });
  await shows(page.locator("#done"), ["2 of 2 done"]);
});

test("going back closes a confirmation", async (t) => {
  const scene = new Scene(t);
  const dead = await scene.queue("dead");
  const queue = await scene.failing("orders", numbered(2), dead);
  const page = await scene.dashboard(queue, "operator");
  await page.locator("#depths").getByRole("link", { name: dead }).press("Enter");
  await button(page, `Retry from ${queue}`).click();
  await shows(page.locator("#confirm-queue"), [`${dead} on ${broker}`]);
  await page.goBack();
  await shows(page.locator("#queue-name"), [queue]);
  await shows(page.locator("dialog"), []);
});

test("the matches of a selector are parked, and that is undone", async (t) => {
  const scene = new Scene(t);
  const queue = await scene.queue("orders", numbered(5));
  const page = await scene.dashboard(queue, "operator");
  const isOff = (wanted) => eventually(async () => assert.equal(await button(page, "Park…").isDisabled(), wanted));
  await shows(page.locator("#page"), /5 in all/);
  await isOff(false);
  await page.getByLabel("Selector").fill("n > 2");
  await isOff(true); // or it would park all five
  await browse(page, "n > 2");
  await shows(bodies(page), ["message 3", "message 4", "message 5"]);
  await button(page, "Park…").click();
  await shows(page.locator("#matches"), ["Matching now: 3"]);
  await confirm(page, "Park", { Reason: "they poison the consumer" });
  await shows(page.locator("#bins li"), /^3token:.*they poison the consumer/);
  await shows(bodies(page), []);
  assert.equal(await depth(queue), 2);

  const viewer = await scene.dashboard(queue, "viewer");
  assert.ok(await viewer.getByRole("button", { name: "Undo" }).isDisabled());

  await page.getByRole("button", { name: "Undo" }).click();
  await shows(page.locator("#matches"), ["Matching now: 3"]);
  await confirm(page, "Put back");
  await shows(bodies(page), ["message 3", "message 4", "message 5"]);
  await shows(page.locator("#action-title, #state"), ["Restore", "Succeeded"]);
  await shows(page.locator("#bins-card"), []);
  await shows(page.locator(":is(h2, h3):focus"), [queue]);
  assert.equal(await depth(queue), 5);
});
