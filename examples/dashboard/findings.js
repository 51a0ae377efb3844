// Shows what is wrong now, across all brokers.

import { subscribe } from "./live.js";
import { session } from "./session.js";
import { element, linkTo, make, moment, refill, showNotices, words } from "./view.js";

/** @typedef {{severity: string, message: string, since: string, broker: string, address: string | null, queue: string | null}} Finding */

/** As many as the subscription asks for. */
const most = 50;

export function watchFindings() {
  subscribe("Findings", {}, session.signal, { next: ({ findings }) => show(findings), error: (problem) => show([], problem) });
}

/**
 * @param {Finding[]} findings worst first
 * @param {string} [problem]
 */
function show(findings, problem) {
  const summary = findings.length === most ? `The ${most} worst` : String(findings.length || "Nothing");
  element("findings-card").hidden = false;
  element("findings-summary").textContent = problem ? "" : summary;
  refill(element("findings"), findings.map(row));
  showNotices(element("findings-problem"), [], problem);
}

/** @param {Finding} finding */
function row({ severity, message, since, broker, address, queue }) {
  const place = queue === null ? make("b", "", address ?? broker) : Object.assign(make("a", "", queue), { href: linkTo({ broker, queue }) });
  const item = make("li", "", make("span", `badge ${severity.toLowerCase()}`, words(severity)), place, make("p", "", message));
  item.title = `On ${broker}, since ${moment(since)}`;
  return item;
}
