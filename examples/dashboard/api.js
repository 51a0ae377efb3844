// Sends queries and mutations over HTTP.

import { endpoint } from "./config.js";
import { session, token } from "./session.js";

/**
 * @typedef {{broker: string, queue: string}} QueueRef
 * @typedef {{level: string, message: string}} Notice
 * @typedef {{value: number, exact: boolean, notices: Notice[]}} Count
 * @typedef {{action: string, allowed: boolean, reasonRequired: boolean, refusal: {message: string} | null, notices: Notice[]}} Ability
 * @typedef {{outcome: string, error: {message: string} | null, notices: Notice[], matches?: Count | null}} Result
 * @typedef {{message: string, extensions?: {code: string}}} Failure
 * @typedef {{data?: any, errors?: Failure[]}} Answer
 */

const tooManyWrongTokens = 429;

export const operations = await (await fetch(new URL("operations.graphql", import.meta.url))).text();

// A real token needs no encoding. A mistyped one may, to fit in a header.
export const authorization = { Authorization: `Bearer ${encodeURI(token ?? "")}` };

/**
 * Words an answer's errors, and ends the session if the token is at fault.
 * @param {Failure[]} errors
 */
export function explain(errors) {
  const message = errors.map((error) => error.message).join(" ");
  if (errors.some((error) => error.extensions?.code === "UNAUTHENTICATED")) session.abort(message);
  return message;
}

/**
 * @param {string} operationName
 * @param {object} variables
 * @returns {Promise<Answer | null>} null if no answer came
 */
async function post(operationName, variables) {
  const headers = { ...authorization, "Content-Type": "application/json" };
  try {
    const response = await fetch(endpoint, { method: "POST", headers, body: JSON.stringify({ query: operations, operationName, variables }) });
    const answer = await response.json();
    if (response.status === tooManyWrongTokens) session.abort(explain(answer.errors));
    return answer;
  } catch {
    return null;
  }
}

/**
 * Answers with the data, or with the problem in words.
 * @param {string} operationName
 * @returns {Promise<{data?: any, problem?: string}>}
 */
export async function query(operationName, variables = {}) {
  const answer = await post(operationName, variables);
  if (answer?.errors) return { problem: explain(answer.errors) };
  if (answer?.data) return { data: answer.data };
  return { problem: `No answer from ${endpoint}. Is fletch running, with ${location.origin} in cors.allowedOrigins?` };
}

/**
 * Sends a mutation once. With no result to read it may have happened, which is UNKNOWN.
 * @param {string} operationName
 * @param {Record<string, unknown>} variables
 * @returns {Promise<Result>}
 */
export async function mutate(operationName, variables) {
  const answer = await post(operationName, variables);
  if (answer?.data) return answer.data.result;
  const message = answer?.errors ? explain(answer.errors) : "No answer came from fletch.";
  if (variables.dryRun || (answer && nothingRan(answer))) return { outcome: "REFUSED", error: { message }, notices: [] };
  return { outcome: "UNKNOWN", error: { message: `${message} It may have been done: look before you repeat it.` }, notices: [] };
}

/**
 * A mutation has not run if the answer has no `data` key at all, or an argument does not fit its type.
 * @param {Answer} answer
 */
function nothingRan(answer) {
  return answer.errors?.every((error) => !("data" in answer) || error.extensions?.code === "INVALID_INPUT");
}
