// Lists what has been parked from the open queue, and offers to undo that.

import { query } from "./api.js";
import { confirm } from "./confirm.js";
import { abilityTo, count, element, govern, make, moment, refill, showNotices } from "./view.js";

/**
 * @import {Ability, Count, QueueRef} from "./api.js"
 * @typedef {{id: string, actor: string, reason: string | null, createdAt: string, count: Count, abilities: Ability[]}} Bin
 */

let lastAsked = 0;
let failed = false;

/** @param {QueueRef} ref */
export const mendBins = (ref) => failed && loadBins(ref);

/** @param {QueueRef} ref */
export function openBins(ref) {
  element("bins-card").hidden = true;
  loadBins(ref);
}

/** @param {QueueRef} ref */
export async function loadBins(ref) {
  const asked = ++lastAsked;
  failed = false;
  const { data, problem } = await query("Bins", ref);
  if (asked !== lastAsked) return;
  failed = !data;

  /** @type {Bin[]} */
  const all = data?.bins ?? [];
  // An emptied bin is listed for a moment longer.
  const bins = all.filter((bin) => bin.count.value > 0 || !bin.count.exact);
  const gone = bins.length === 0 && !problem;
  if (gone && element("bins-card").matches(":focus-within")) element("queue-name").focus();
  element("bins-card").hidden = gone;
  refill(element("bins"), bins.map((bin) => row(ref, bin)));
  showNotices(element("bins-notices"), bins.flatMap((bin) => bin.count.notices), problem);
}

/**
 * @param {QueueRef} ref
 * @param {Bin} bin
 */
function row(ref, { id, actor, reason, createdAt, count: held, abilities }) {
  const ability = abilityTo(abilities, "binRestore");
  const undo = make("button", "", "Undo…");
  undo.ariaLabel = `Undo the parking of ${moment(createdAt)}`;
  govern(undo, ability, () => confirm({ title: "Put parked messages back", ref, verb: "Put back", operation: "Restore", variables: { id }, ability }));
  const about = [actor, moment(createdAt), reason].filter(Boolean).join(" · ");
  return make("li", "heading", make("span", "amount", count(held)), make("span", "hint", about), undo);
}
