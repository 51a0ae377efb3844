// Lists the deepest queues. Each sparkline starts from the history, and goes on from the subscription.

import { query } from "./api.js";
import { connection, subscribe } from "./live.js";
import { session } from "./session.js";
import { spanMilliseconds, sparkline } from "./sparkline.js";
import { element, make, number, showNotices } from "./view.js";

/**
 * @import {QueueRef} from "./api.js"
 * @import {Point} from "./sparkline.js"
 * @typedef {QueueRef & {time: string, depth: number, inRate?: number | null, stale?: boolean}} Sample
 * @typedef {{link: HTMLAnchorElement, chart: HTMLElement, depth: HTMLElement, points: Point[], live: boolean}} Row
 */

/** @type {Map<string, Row>} By the fragment that opens the queue. */
const rows = new Map();
/** How far the server's clock is ahead of the browser's. */
let ahead = 0;

/** @param {QueueRef} ref */
const linkTo = ({ broker, queue }) => `#${new URLSearchParams({ broker, queue })}`;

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
  setInterval(draw, 1000);
  explainSilence();
}

/** @param {Sample[]} samples */
function update(samples) {
  const times = samples.filter(({ stale }) => !stale).map(({ time }) => Date.parse(time));
  if (times.length > 0) ahead = Math.max(...times) - Date.now();

  const links = samples.map(linkTo);
  for (const [link, row] of rows) {
    if (links.includes(link)) continue;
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
    row.depth.replaceChildren(sample.stale ? make("span", "badge warning", "stale") : "", number(sample.depth));
  }
  element("no-queues").hidden = samples.length > 0;
  draw();
  if (missingPast.length > 0) loadPast(missingPast);
}

/**
 * Rows go by name and never move, so that they can be clicked and keep the focus.
 * @param {QueueRef} ref
 */
function addRow(ref) {
  const [chart, depth] = [make("span", "chart"), make("span", "depth")];
  const link = make("a", "", make("span", "name", make("b", "", ref.queue), make("small", "", ref.broker)), chart, depth);
  link.href = linkTo(ref);
  link.title = ref.queue;
  const list = element("depths");
  list.insertBefore(link, [...list.querySelectorAll("a")].find(({ hash }) => hash.localeCompare(link.hash) > 0) ?? null);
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

/** Polls, since a broker that has never answered has no row to make stale. It costs the brokers nothing. */
async function explainSilence() {
  const { data, problem } = await query("SilentBrokers");
  showNotices(element("silent-brokers"), data?.queues.notices ?? [], problem);
  if (!session.signal.aborted) setTimeout(explainSilence, 3000);
}

/** Marks the open queue, and moves the sparklines on. */
export function draw() {
  const now = Date.now() + ahead;
  for (const { link, chart, points, live } of rows.values()) {
    while (points[1]?.time < now - spanMilliseconds) points.shift();
    // The subscription is quiet while nothing changes, so a live depth holds until now.
    const held = live ? [{ ...points[points.length - 1], time: now, afterGap: false }] : [];
    chart.replaceChildren(sparkline([...points, ...held], now));
    link.ariaCurrent = link.hash === location.hash ? "page" : null;
  }
}
