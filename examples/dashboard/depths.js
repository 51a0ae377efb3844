// Lists the deepest queues. Each sparkline starts from the history, and goes on from the subscription.

import { query } from "./api.js";
import { connection, subscribe } from "./live.js";
import { session } from "./session.js";
import { spanMilliseconds, sparkline } from "./sparkline.js";
import { element, linkTo, make, number, refill, showNotices } from "./view.js";

/**
 * @import {QueueRef} from "./api.js"
 * @import {Point} from "./sparkline.js"
 * @typedef {QueueRef & {time: string, depth: number, inRate?: number | null, stale?: boolean, paused?: boolean | null}} Sample
 * @typedef {{link: HTMLAnchorElement, chart: HTMLElement, depth: HTMLElement, points: Point[], live: boolean}} Row
 */

/** @type {Map<string, Row>} By the fragment that opens the queue. */
const rows = new Map();
const list = element("depths");
/** @type {string[]} Those fragments, deepest first. */
let order = [];
let pointerMovedAt = 0;
/** How far the server's clock is ahead of the browser's. */
let ahead = 0;

/**
 * The history has no rows for a silence, and no rates in the first second or two after it.
 * @param {Sample[]} samples one queue's
 * @returns {Point[]}
 */
function pointsOf(samples) {
  return samples.map(({ time, depth, inRate }, i) => {
    const before = samples[i - 1];
    const sameStart = before?.inRate === null && Date.parse(time) - Date.parse(before.time) < 2000;
    return { time: Date.parse(time), depth, afterGap: inRate === null && !sameStart };
  });
}

export function watchDepths() {
  subscribe("Depths", {}, session.signal, {
    next: ({ queueDepths }) => update(queueDepths),
    error(problem) {
      update([]);
      element("no-queues").hidden = true;
      showNotices(element("depths-problem"), [], problem);
    },
  });
  connection.addEventListener("down", () => rows.forEach((row) => (row.live = false)));
  connection.addEventListener("up", () => showNotices(element("history-problem"), []));
  setInterval(draw, 1000);
  list.onpointermove = () => (pointerMovedAt = Date.now());
}

/** @param {Sample[]} samples */
function update(samples) {
  const times = samples.filter(({ stale }) => !stale).map(({ time }) => Date.parse(time));
  if (times.length > 0) ahead = Math.max(...times) - Date.now();

  order = samples.map(linkTo);
  for (const [link, row] of rows) {
    if (order.includes(link)) continue;
    row.link.remove();
    rows.delete(link);
  }
  const missingPast = [];
  for (const sample of samples) {
    const row = rows.get(linkTo(sample)) ?? addRow(sample);
    if (!row.live && (!sample.stale || row.points.length === 0)) missingPast.push(sample);
    row.points.push({ time: Date.parse(sample.time), depth: sample.depth, afterGap: !row.live });
    row.live = !sample.stale;
    row.link.classList.toggle("stale", sample.stale);
    const sign = sample.stale ? "stale" : sample.paused && "paused";
    row.depth.replaceChildren(sign ? make("span", "badge warning", sign) : "", number(sample.depth));
  }
  element("no-queues").hidden = samples.length > 0;
  showNotices(element("depths-problem"), []);
  draw();
  if (missingPast.length > 0) loadPast(missingPast);
}

/** @param {QueueRef} ref */
function addRow(ref) {
  const [chart, depth] = [make("span", "chart"), make("span", "depth")];
  const link = make("a", "", make("span", "name", make("b", "", ref.queue), make("small", "", ref.broker)), chart, depth);
  link.href = linkTo(ref);
  list.append(link);
  /** @type {Row} */
  const row = { link, chart, depth, points: [], live: false };
  rows.set(linkTo(ref), row);
  return row;
}

/**
 * Puts the server's history in place of the points that it covers.
 * @param {Sample[]} samples
 */
async function loadPast(samples) {
  const from = new Date(Date.now() + ahead - spanMilliseconds);
  const { data, problem } = await query("History", { names: samples.map(({ queue }) => queue), from });
  showNotices(element("history-problem"), [], problem);
  /** @type {Sample[]} */
  const history = data?.queueHistory ?? [];
  for (const { broker, queue } of samples) {
    const row = rows.get(linkTo({ broker, queue }));
    const past = pointsOf(history.filter((sample) => sample.broker === broker && sample.queue === queue));
    if (!row || past.length === 0) continue;
    const [first, last] = [past[0].time, past[past.length - 1].time];
    row.points = [...row.points.filter(({ time }) => time < first), ...past, ...row.points.filter(({ time }) => time > last)];
  }
  draw();
}

/** Waits while someone is aiming at a row. */
function sortRows() {
  if (Date.now() - pointerMovedAt < 1500) return;
  const sorted = order.flatMap((link) => rows.get(link)?.link ?? []);
  if (sorted.some((link, i) => link !== list.children[i])) refill(list, sorted);
}

/** Sorts the rows, marks the open queue, and moves the sparklines on. */
export function draw() {
  sortRows();
  const now = Date.now() + ahead;
  for (const { link, chart, points, live } of rows.values()) {
    while (points[1]?.time < now - spanMilliseconds) points.shift();
    // The subscription is quiet while nothing changes, so a live depth holds until now.
    const held = live ? [{ ...points[points.length - 1], time: now, afterGap: false }] : [];
    chart.replaceChildren(sparkline([...points, ...held], now));
    link.ariaCurrent = link.hash === location.hash ? "page" : null;
  }
}
