// Asks before a write. The dry run supplies all that the dialog says.

import { mutate } from "./api.js";
import { control, count, element, showNotices, showResult } from "./view.js";

/** @typedef {{title: string, ref: import("./api.js").QueueRef, verb: string, operation: string, variables: object, ability: import("./api.js").Ability}} Write */

const dialog = /** @type {HTMLDialogElement} */ (element("confirm"));
const form = /** @type {HTMLFormElement} */ (element("confirm-form"));
const [go, reason, atMost, perSecond, bounds] = ["go", "reason", "at-most", "per-second", "bounds"].map(control);
const notices = element("confirm-notices");

/** @type {Write} An answer about any other is dropped. */
let current;

/** @param {Write} write */
export async function confirm(write) {
  current = write;
  form.reset();
  element("confirm-title").textContent = write.title;
  element("confirm-queue").textContent = `${write.ref.queue} on ${write.ref.broker}`;
  element("matches").textContent = "Checking…";
  element("fields").hidden = go.disabled = true;
  go.textContent = write.verb;
  showNotices(notices, []);
  dialog.showModal();

  const preview = await mutate(write.operation, { ...write.variables, dryRun: true });
  if (write !== current) return;
  showResult(notices, preview);
  const goesAhead = preview.outcome === "PREVIEWED";
  element("matches").textContent = goesAhead && preview.matches ? `Matching now: ${count(preview.matches)}` : "";
  if (!goesAhead) return;
  bounds.hidden = bounds.disabled = !preview.matches;
  atMost.value = String(preview.matches?.value ?? "");
  reason.required = write.ability.reasonRequired;
  reason.placeholder = reason.required ? "Required" : "Optional";
  element("fields").hidden = go.disabled = false;
  reason.focus();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const write = current;
  const options = bounds.disabled ? undefined : { expectAtMost: atMost.valueAsNumber, pace: { perSecond: perSecond.valueAsNumber || null } };
  go.disabled = true;
  const result = await mutate(write.operation, { ...write.variables, options, reason: reason.value || null });
  if (write !== current) return;
  if (!result.error) return dialog.close();
  showResult(notices, result);
  // Only a refusal is sure to have changed nothing.
  go.disabled = result.outcome !== "REFUSED";
  // A write that went wrong must be seen, wherever the user has gone.
  if (!dialog.open) dialog.showModal();
  (go.disabled ? element("close") : go).focus();
});
element("close").onclick = () => dialog.close();
addEventListener("hashchange", () => dialog.close());
// The button that opened it may have gone meanwhile.
dialog.onclose = () => document.activeElement?.matches("body, dialog *") && element("queue-name").focus({ preventScroll: true });
