// Builds elements. A string is only ever inserted as text, never as markup.

/** @import {Ability, Notice, QueueRef, Result} from "./api.js" */

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const control = (id) => /** @type {HTMLInputElement} */ (element(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string | false | null | undefined)[]} children of which the empty ones are left out
 */
export function make(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  for (const child of children) if (child) node.append(child);
  return node;
}

/**
 * Fills a list anew. The focus stays on the control of the same name, or else goes to the card's heading.
 * @param {HTMLElement} list
 * @param {HTMLElement[]} rows
 */
export function refill(list, rows) {
  const nameOf = (/** @type {Element} */ node) => node.ariaLabel ?? node.textContent;
  const focused = list.querySelector(":focus");
  list.replaceChildren(...rows);
  if (!focused) return;
  const same = [...list.querySelectorAll("a, button")].find((node) => nameOf(node) === nameOf(focused));
  const next = /** @type {HTMLElement | null} */ (same ?? list.parentElement?.querySelector("h2, h3"));
  next?.focus({ preventScroll: true });
}

/** @param {QueueRef} ref */
export const linkTo = ({ broker, queue }) => `#${new URLSearchParams({ broker, queue })}`;

/** @param {number} value */
export const number = (value) => value.toLocaleString(undefined, { maximumFractionDigits: 1 });

/** @param {{value: number, exact: boolean}} count */
export const count = ({ value, exact }) => (exact ? "" : "at least ") + number(value);

/** @param {string} time */
export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/**
 * Turns DEAD_LETTER into "Dead letter".
 * @param {string} name
 */
export const words = (name) => name[0] + name.slice(1).toLowerCase().replaceAll("_", " ");

/**
 * Shows the server's sentences as they are, each once, after the problem if there is one.
 * @param {HTMLElement} list
 * @param {Notice[]} notices
 * @param {string} [problem]
 */
export function showNotices(list, notices, problem) {
  const all = problem ? [{ level: "PROBLEM", message: problem }, ...notices] : notices;
  const levels = new Map(all.map(({ message, level }) => [message, level]));
  const items = [...levels].map(([message, level]) => make("li", level.toLowerCase(), message));
  // A screen reader would read out again what is replaced with the same.
  if (list.textContent !== [...levels.keys()].join("")) list.replaceChildren(...items);
  return list;
}

/**
 * @param {HTMLElement} list
 * @param {Result} result
 */
export function showResult(list, { outcome, error, notices, matches }) {
  showNotices(list, [...notices, ...(matches?.notices ?? [])], error ? `${words(outcome)}. ${error.message}` : "");
}

/**
 * Gives a button its work, or turns it off. Unlike a disabled one, it then keeps the focus.
 * @param {HTMLElement} button
 * @param {boolean} on
 * @param {() => void} work
 */
export function offer(button, on, work) {
  button.ariaDisabled = on ? null : "true";
  button.onclick = on ? work : null;
}

/**
 * Lets an ability decide whether a button works, and say why not, or else what to expect.
 * @param {HTMLElement} button
 * @param {Ability} ability
 * @param {() => void} work
 */
export function govern(button, { allowed, refusal, notices }, work) {
  offer(button, allowed, work);
  button.title = refusal?.message ?? notices.map(({ message }) => message).join("\n");
}

/**
 * @param {Ability[]} abilities
 * @param {string} mutation
 */
export const abilityTo = (abilities, mutation) => /** @type {Ability} */ (abilities.find(({ action }) => action === mutation));
