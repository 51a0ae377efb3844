// Counts the open queue's messages by where they came from, and offers to retry each lot.

import { query } from "./api.js";
import { confirm } from "./confirm.js";
import { select } from "./messages.js";
import { abilityTo, count, element, govern, make, refill, showNotices } from "./view.js";

/**
 * @import {Ability, Notice, QueueRef} from "./api.js"
 * @typedef {{value: string | null, count: number, selector: string}} Bucket
 */

let lastAsked = 0;
let failed = false;

/** @param {QueueRef} ref */
export const mendOrigins = (ref) => failed && loadOrigins(ref);

/** @param {QueueRef} ref */
export function openOrigins(ref) {
  element("origins-card").hidden = true;
  loadOrigins(ref);
}

/**
 * This makes the broker read the whole queue, so it is never put on a timer.
 * @param {QueueRef} ref
 */
export async function loadOrigins(ref) {
  const asked = ++lastAsked;
  failed = false;
  const { data, problem } = await query("Origins", ref);
  if (asked !== lastAsked) return;
  if (!data?.queue) {
    failed = true;
    element("origins-card").hidden = !problem;
    element("origins").replaceChildren();
    showNotices(element("origins-notices"), [], problem);
    return;
  }

  /** @type {{buckets: Bucket[], exact: boolean, notices: Notice[]}} */
  const { buckets, exact, notices } = data.queue.countByOriginalAddress;
  const retry = abilityTo(data.queue.abilities, "bulkRetry");
  const rows = buckets.map((bucket) => {
    const name = make("button", "link", bucket.value ?? "No origin");
    name.title = "Browse these messages";
    name.onclick = () => select(bucket.selector);
    const bar = make("span", "bar");
    bar.style.width = `${(100 * bucket.count) / buckets[0].count}%`;
    const amount = make("span", "amount", count({ value: bucket.count, exact }));
    return make("li", "", name, make("span", "track", bar), amount, bucket.value !== null && retryButton(ref, bucket.value, retry));
  });
  element("origins-card").hidden = exact && buckets.every(({ value }) => value === null);
  refill(element("origins"), rows);
  const refusal = retry.refusal ? [{ level: "INFO", message: retry.refusal.message }] : [];
  showNotices(element("origins-notices"), [...notices, ...refusal]);
}

/**
 * @param {QueueRef} ref
 * @param {string} originalAddress
 * @param {Ability} ability
 */
function retryButton(ref, originalAddress, ability) {
  const button = make("button", "", "Retry…");
  button.ariaLabel = `Retry from ${originalAddress}`;
  const variables = { match: { ...ref, originalAddress } };
  govern(button, ability, () => confirm({ title: `Retry messages from ${originalAddress}`, ref, verb: "Retry", operation: "Retry", variables, ability }));
  return button;
}
