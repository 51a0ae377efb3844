// Follows the open queue's latest bulk action, whoever started it, and steers it.

import { mutate, query } from "./api.js";
import { confirm } from "./confirm.js";
import { connection, subscribe } from "./live.js";
import { abilityTo, count, element, govern, moment, number, showNotices, showResult, words } from "./view.js";

/**
 * @import {Ability, Count, Notice, QueueRef} from "./api.js"
 * @typedef {object} Action
 * @property {string} id
 * @property {string} kind
 * @property {string} state
 * @property {string | null} originalAddress
 * @property {string | null} selector
 * @property {string} actor
 * @property {string | null} reason
 * @property {string} createdAt
 * @property {number | null} limit
 * @property {Count | null} matches
 * @property {Count} done
 * @property {number} skipped
 * @property {number | null} perSecond
 * @property {{message: string} | null} error
 * @property {Notice[]} notices
 * @property {Ability[]} abilities
 */

const card = element("action-card");
const bar = /** @type {HTMLProgressElement} */ (element("progress"));

/** The action that has been asked to pause. It runs on until its batch is done. */
let pausing = "";

/**
 * @param {QueueRef} ref
 * @param {AbortSignal} signal
 * @param {() => void} rested is called when an action has stopped changing the queue
 */
export function watchActions(ref, signal, rested) {
  /** @type {{id: string, createdAt: string, stop: AbortController} | undefined} */
  let followed;
  card.hidden = true;
  pausing = "";
  showNotices(element("action-problem"), []);
  signal.addEventListener("abort", () => followed?.stop.abort());

  /** @param {string} problem */
  const error = (problem) => signal.aborted || showNotices(element("action-problem"), [], problem);

  /**
   * @param {{id: string, createdAt: string}} action
   * @param {boolean} changed whether the queue may have changed since it was last read
   */
  function follow({ id, createdAt }, changed) {
    if (signal.aborted || (followed && createdAt < followed.createdAt)) return;
    if (id === followed?.id) {
      if (!followed.stop.signal.aborted) return;
      changed = false; // it has ended, though a late answer can still settle UNKNOWN
    }
    followed?.stop.abort();
    const stop = new AbortController();
    followed = { id, createdAt, stop };
    subscribe("Progress", { id }, stop.signal, {
      error,
      complete: () => stop.abort(),
      next({ bulkAction }) {
        show(bulkAction);
        steer(ref, bulkAction);
        const working = bulkAction.state === "QUEUED" || bulkAction.state === "RUNNING";
        if (changed && !working) rested();
        changed = working;
      },
    });
  }

  // The subscription does not tell of an action that ended while the page was away.
  async function catchUp(changed = true) {
    const { data, problem } = await query("LastAction", ref);
    if (problem) error(problem);
    for (const action of data?.bulkActions.nodes ?? []) follow(action, changed);
  }

  function reconnected() {
    pausing = "";
    showNotices(element("action-problem"), []);
    catchUp();
  }

  subscribe("Actions", ref, signal, { error, next: ({ bulkActions }) => follow(bulkActions, true) });
  connection.addEventListener("up", reconnected, { signal });
  catchUp(false);
}

/** @param {Action} action */
function show({ kind, state, originalAddress, selector, actor, reason, createdAt, limit, matches, done, skipped, perSecond, error, notices }) {
  if (card.dataset.state !== state) showNotices(element("action-problem"), []);
  card.hidden = false;
  card.dataset.state = state;
  element("action-title").textContent = [words(kind), originalAddress && `from ${originalAddress}`, selector && `where ${selector}`].filter(Boolean).join(" ");
  if (element("state").textContent !== words(state)) element("state").textContent = words(state);
  element("action-owner").textContent = [actor, moment(createdAt), reason].filter(Boolean).join(" · ");

  const total = limit !== null && (!matches || limit <= matches.value) ? { value: limit, exact: true } : matches;
  bar.max = total?.value || 1;
  if (total?.exact) bar.value = done.value;
  else bar.removeAttribute("value");
  element("done").textContent = [
    `${done.exact ? "" : "about "}${number(done.value)}${total ? ` of ${count(total)}` : ""} done`,
    skipped > 0 && `${number(skipped)} skipped`,
    state === "RUNNING" && perSecond && `${number(Math.round(perSecond))} a second`,
  ].filter(Boolean).join(" · ");
  showNotices(element("action-notices"), [...notices, ...done.notices], error?.message);
}

/**
 * @param {QueueRef} ref
 * @param {Action} action
 */
function steer(ref, { id, state, abilities }) {
  const [pause, resume, cancel] = ["bulkActionPause", "bulkActionResume", "bulkActionCancel"].map((name) => abilityTo(abilities, name));
  if (state === "PAUSED") pausing = "";
  govern(element("pause"), pause, () => askToPause(id));
  govern(element("resume"), resume, () => confirm({ title: "Resume this action", ref, verb: "Resume", operation: "Resume", variables: { id }, ability: resume }));
  govern(element("cancel"), cancel, () => confirm({ title: "Cancel this action", ref, verb: "Cancel it", operation: "Cancel", variables: { id }, ability: cancel }));
  const over = !abilities.some(({ allowed }) => allowed);
  if (over && element("steering").matches(":focus-within")) element("action-title").focus();
  element("steering").hidden = over;
}

/** @param {string} id */
async function askToPause(id) {
  if (pausing === id) return;
  pausing = id;
  const result = await mutate("Pause", { id });
  if (result.error) pausing = "";
  showResult(element("action-problem"), result);
}
