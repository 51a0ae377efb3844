// Shows the open queue's live figures.

import { connection, subscribe } from "./live.js";
import { element, make, moment, number, showNotices } from "./view.js";

const labels = { depth: "Depth", inFlight: "In flight", scheduled: "Scheduled", consumers: "Consumers", inRate: "In / s", outRate: "Out / s" };

/**
 * @param {import("./api.js").QueueRef} ref
 * @param {AbortSignal} signal
 * @param {{replaced: () => void, answering: () => void}} queue is told when it has gone or been made again, and when its broker starts to answer
 */
export function watchStats(ref, signal, queue) {
  // Of a broker that has not answered since fletch started, there is not even a stale sample.
  let [missing, silent] = [false, true];
  show({});
  connection.addEventListener("down", () => (silent = true), { signal });
  subscribe("Stats", ref, signal, {
    next({ queueDepth }) {
      show(queueDepth);
      if (missing) queue.replaced();
      else if (silent && !queueDepth.stale) queue.answering();
      [missing, silent] = [false, queueDepth.stale];
    },
    error(problem) {
      show({}, problem);
      if (!missing) queue.replaced();
      missing = true;
    },
  });
}

/**
 * A figure that is not known is a dash.
 * @param {Record<string, any>} sample
 * @param {string} [problem]
 */
function show(sample, problem) {
  const figures = Object.entries(labels).map(([field, label]) =>
    make("div", "", make("dt", "", label), make("dd", "", typeof sample[field] === "number" ? number(sample[field]) : "–")),
  );
  element("stats").replaceChildren(...figures);
  element("paused").hidden = !sample.paused;
  element("stats").classList.toggle("stale", sample.stale === true);
  const notices = sample.stale ? [{ level: "WARNING", message: `Stale: these figures are from ${moment(sample.time)}.` }] : [];
  showNotices(element("stats-notices"), notices, problem);
}
