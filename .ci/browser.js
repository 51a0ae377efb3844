// What the tests of the pages stand on: Chromium, fletch, and the broker behind it. e2e/browser_test.go starts them.
import assert from "node:assert/strict";
import { after } from "node:test";
import { setTimeout } from "node:timers/promises";

import { chromium } from "playwright-core";

const { CHROMIUM, DASHBOARD_URL, FLETCH_TOKEN, FLETCH_PREFIX } = process.env;
export const proxiedURL = `${DASHBOARD_URL}/proxied`;
export const { FLETCH_URL: fletchURL, FLETCH_BROKER: broker } = process.env;
const patience = 30_000;

const browser = await chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

// eventually repeats the assertions until they hold, and returns what they do.
export async function eventually(assertions) {
  for (const deadline = Date.now() + patience; ; await setTimeout(50)) {
    try {
      return await assertions();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

// shows waits until the texts of all that a locator finds are a list, or together match a pattern.
export function shows(locator, wanted) {
  return eventually(async () => {
    const texts = await locator.filter({ visible: true }).allTextContents();
    if (Array.isArray(wanted)) assert.deepEqual(texts, wanted);
    else assert.match(texts.join("\n"), wanted);
  });
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const bodies = (page) => page.locator("#messages summary code");

export async function browse(page, selector) {
  await page.getByLabel("Selector").fill(selector);
  await page.keyboard.press("Enter");
}

// backstage has e2e/browser_test.go do something to the broker itself, or to fletch's process.
export async function backstage(verb, errand = {}) {
  const response = await fetch(`${DASHBOARD_URL}/backstage/${verb}`, { method: "POST", body: JSON.stringify(errand) });
  const text = await response.text();
  assert.ok(response.ok, text);
  return JSON.parse(text);
}

export const depth = (queue) => backstage("depth", { queue });

// admin returns the one field that a document selects.
export async function admin(query, variables) {
  const headers = { Authorization: `Bearer ${FLETCH_TOKEN}`, "Content-Type": "application/json" };
  const response = await fetch(`${fletchURL}/graphql`, { method: "POST", headers, body: JSON.stringify({ query, variables }) });
  const { data, errors } = await response.json();
  assert.equal(errors, undefined);
  const [field] = Object.values(data);
  assert.equal(field.error ?? null, null);
  return field;
}

export const numbered = (n) => Array.from({ length: n }, (_, i) => ({ text: `message ${i + 1}`, properties: { n: i + 1 } }));

let [scenes, tokens] = [0, 0];

// Scene gives one test its own queues, and tokens that see no others.
export class Scene {
  prefix = `${FLETCH_PREFIX}.${++scenes}`;

  constructor(t) {
    this.t = t;
  }

  async queue(word, messages = [], settings = null) {
    const queue = `${this.prefix}.${word}`;
    if (settings) await backstage("configure", { queue, settings });
    await backstage("create", { queue });
    if (messages.length > 0) await backstage("send", { queue, messages });
    return queue;
  }

  // failing makes a queue whose messages the broker has dead-lettered.
  async failing(word, messages, deadLetterAddress) {
    const queue = await this.queue(word, messages, { deadLetterAddress });
    await backstage("deadLetter", { queue });
    return queue;
  }

  async token(...roles) {
    const name = `${FLETCH_PREFIX}-${++tokens}`;
    const { secret } = await admin("mutation($name: String!) { tokenCreate(name: $name) { error { message } secret } }", { name });
    for (const role of roles) {
      const input = { subject: `token:${name}`, role, queue: `${this.prefix}.*` };
      await admin("mutation($input: GrantInput!) { grantCreate(input: $input) { error { message } } }", { input });
    }
    return { name, secret };
  }

  // page fails the test if a script throws, or asks anything of a third origin.
  async page(options) {
    const page = await browser.newPage({ locale: "en-US", ...options });
    page.setDefaultTimeout(patience);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("request", (request) => [DASHBOARD_URL, fletchURL].includes(new URL(request.url()).origin) || faults.push(request.url()));
    this.t.after(async () => {
      await page.close();
      assert.deepEqual(faults, []);
    });
    return page;
  }

  async dashboard(queue, ...roles) {
    const page = await this.page();
    await page.goto(link(await this.token(...roles), queue));
    return page;
  }
}

export const link = ({ secret }, queue) => `${DASHBOARD_URL}/#${new URLSearchParams({ token: secret, ...(queue && { broker, queue }) })}`;
