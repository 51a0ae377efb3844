// Shows the open queue's live figures.

import { subscribe } from "./live.js";
import { element, make, moment, number, showNotices } from "./view.js";

const labels = { depth: "Depth", inFlight: "In flight", scheduled: "Scheduled", consumers: "Consumers", inRate: "In / s", outRate: "Out / s" };

/**
 * @param {import("./api.js").QueueRef} ref
 * @param {AbortSignal} signal
 */
export function watchStats(ref, signal) {
  show({});
  subscribe("Stats", ref, signal, { next: ({ queueDepth }) => show(queueDepth), error: (problem) => show({}, problem) });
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
  element("stats").classList.toggle("stale", sample.stale === true);
  const notices = sample.stale ? [{ level: "WARNING", message: `Stale: these figures are from ${moment(sample.time)}.` }] : [];
  showNotices(element("stats-notices"), notices, problem);
}
