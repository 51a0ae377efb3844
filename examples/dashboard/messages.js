// Pages through the open queue's messages, with a selector, and offers to park the matches.

import { query } from "./api.js";
import { confirm } from "./confirm.js";
import { abilityTo, control, count, element, govern, make, moment, offer, showNotices } from "./view.js";

/**
 * @import {Count, Notice, QueueRef} from "./api.js"
 * @typedef {QueueRef & {selector: string, page: number}} Browse
 * @typedef {object} Message
 * @property {string} messageId
 * @property {string | null} timestamp
 * @property {{address: string} | null} origin
 * @property {{text: string | null, base64: string | null, complete: boolean, notices: Notice[]} | null} body
 * @property {{name: string, value: string | null, complete: boolean}[]} properties
 * @property {{shownUnmasked: boolean, wholeBodyReason: string | null, fields: {path: string, rule: string}[]} | null} masking
 */

/** @type {Browse} What was last asked for. An answer to anything else is dropped. */
let wanted;
let failed = false;
/** @type {import("./api.js").Ability[] | undefined} Those for the matches that are being shown. */
let abilities;

export const mendMessages = () => failed && loadMessages();

/** @param {QueueRef} ref */
export function openMessages(ref) {
  wanted = { ...ref, selector: "", page: 1 };
  element("messages").replaceChildren();
  showNotices(element("messages-notices"), []);
  select("");
}

/** @param {string} selector */
export function select(selector) {
  control("selector").value = selector;
  loadMessages({ selector, page: 1 });
}

/** @param {Partial<Browse>} [change] */
export async function loadMessages(change) {
  const asked = (wanted = { ...wanted, ...change });
  failed = false;
  abilities = undefined;
  element("messages").ariaBusy = "true";
  element("page").textContent = "Loading…";
  offerParking();
  const { data, problem } = await query("Messages", asked);
  if (asked !== wanted) return;

  /** @type {{nodes: Message[], hasNextPage: boolean, total: Count | null, notices: Notice[]} | undefined} */
  const page = data?.queue?.messages;
  failed = !page;
  abilities = data?.queue?.abilities;
  element("messages").ariaBusy = null;
  element("messages").replaceChildren(...(page?.nodes ?? []).map(row));
  element("page").textContent = page?.total ? `Page ${asked.page} · ${count(page.total)} in all` : "";
  offer(element("previous"), asked.page > 1, () => loadMessages({ page: asked.page - 1 }));
  offer(element("next"), page?.hasNextPage ?? false, () => loadMessages({ page: asked.page + 1 }));
  offerParking();
  showNotices(element("messages-problem"), [], problem);
  showNotices(element("messages-notices"), [...(page?.notices ?? []), ...(page?.total?.notices ?? [])]);
}

/** Parks what is being shown, on all its pages. So it is off while the box has a selector that has not been applied. */
function offerParking() {
  const { broker, queue, selector } = wanted;
  const applied = control("selector").value === selector;
  element("park").title = applied ? "" : "Apply the selector first";
  if (!abilities || !applied) return offer(element("park"), false, () => {});
  const [ref, ability, all] = [{ broker, queue }, abilityTo(abilities, "bulkPark"), selector.trim() === ""];
  const variables = { match: all ? { ...ref, all } : { ...ref, selector } };
  const title = all ? "Park all messages" : `Park messages where ${selector}`;
  govern(element("park"), ability, () => confirm({ title, ref, verb: "Park", operation: "Park", variables, ability }));
}

/** @param {Message} message */
function row({ messageId, timestamp, origin, body, properties, masking }) {
  const text = body?.text ?? body?.base64;
  const masked = masking && !masking.shownUnmasked && (masking.fields.length > 0 || masking.wholeBodyReason);
  const badges = make("span", "badges",
    masked && make("span", "badge masked", "masked"),
    masking?.shownUnmasked && make("span", "badge unmasked", "unmasked"),
    body && !body.complete && make("span", "badge warning", text ? "cut" : "not shown"),
    body?.base64 && make("span", "badge", "Base64"),
    origin && make("span", "badge", `from ${origin.address}`),
  );
  const hidden = [
    masking?.shownUnmasked && "A masking rule covers this message. You see it unmasked, and the trail has recorded that.",
    masking?.wholeBodyReason,
    ...(masked ? masking.fields.map(({ path, rule }) => `The rule “${rule}” hides ${path}.`) : []),
  ].flatMap((message) => (message ? [{ level: "INFO", message }] : []));
  const entries = properties.flatMap(({ name, value, complete }) => [
    make("dt", "", name),
    make("dd", "", value, !complete && make("span", "badge warning", "cut")),
  ]);
  return make("details", "",
    make("summary", "", make("span", "id", messageId), make("code", "", text), badges),
    make("div", "whole",
      timestamp && make("p", "hint", `Sent ${moment(timestamp)}`),
      text && make("pre", "", text),
      showNotices(make("ul", "notices"), [...(body?.notices ?? []), ...hidden]),
      make("dl", "", ...entries),
    ),
  );
}

element("selector").oninput = offerParking;
element("browse").onsubmit = (event) => {
  event.preventDefault();
  select(control("selector").value);
};
