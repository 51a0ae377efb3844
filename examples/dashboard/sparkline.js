// Draws a queue's recent depth. A time that nobody measured is a gap, never a zero.

/** @typedef {{time: number, depth: number, afterGap: boolean}} Point */

export const spanMilliseconds = 3 * 60_000;
const [width, height] = [120, 32];

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/**
 * Scales from zero to the deepest point. Each depth holds until the next.
 * @param {Point[]} points oldest first
 * @param {number} now
 */
export function sparkline(points, now) {
  const deepest = Math.max(1, ...points.map(({ depth }) => depth));
  /** @type {{start: number, line: string}[]} */
  const runs = [];
  for (const { time, depth, afterGap } of points) {
    const x = width * (1 - (now - time) / spanMilliseconds);
    const y = height - 1 - ((height - 3) * depth) / deepest;
    if (afterGap || runs.length === 0) runs.push({ start: x, line: `M${x} ${y}` });
    runs[runs.length - 1].line += `H${x}V${y}`;
  }
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" });
  for (const { start, line } of runs) {
    svg.append(shape("path", { class: "area", d: `${line}V${height}H${start}Z` }), shape("path", { class: "line", d: line }));
  }
  return svg;
}
