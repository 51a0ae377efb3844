// Shows GraphiQL to someone who has a token, and asks anyone else for one.

import { exampleTabs } from "./examples.js";
import { socketClient, watchHealth } from "./live.js";
import { editorStorage, signIn, signOut, takeToken, tokenInLink } from "./session.js";

const endpoint = new URL("graphql", location.href).href;
const editor = ReactDOM.createRoot(element("editor"));
const noAnswer = { errors: [{ message: "No answer came from fletch. A mutation may have been done: look before you repeat it." }] };

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} problem */
function askForToken(problem) {
  editor.render(null);
  element("problem").textContent = problem;
  element("sign-in").hidden = false;
  element("token").focus();
}

/** @param {string} token */
async function showEditor(token) {
  // A real token needs no encoding. A mistyped one may, to fit in a header.
  const headers = { Authorization: `Bearer ${encodeURI(token)}` };

  /**
   * Asks for another token, unless the one at fault is from the Headers pane.
   * @param {HeadersInit} [sent]
   */
  function refused(sent) {
    if (new Headers(sent).get("Authorization") === headers.Authorization) askForToken("The server no longer accepts this tab's token.");
  }

  /** @type {typeof fetch} */
  async function watchedFetch(url, options) {
    const answer = fetch(url, options);
    watchHealth(answer, (hangs) => (element("hangs").hidden = !hangs));
    const response = await answer.catch(() => Response.json(noAnswer));
    if (response.status === 401) refused(options?.headers);
    // Anything else is a proxy's page about a server that it cannot reach.
    return response.headers.get("Content-Type")?.includes("json") ? response : Response.json(noAnswer);
  }

  /** @type {Fetcher} */
  function fetcher(request, options) {
    const sent = { ...headers, ...options?.headers };
    const wsClient = socketClient(endpoint.replace(/^http/, "ws"), sent, () => refused(sent));
    return GraphiQL.createFetcher({ url: endpoint, headers, fetch: watchedFetch, wsClient, enableIncrementalDelivery: false })(request, options);
  }

  /** @type {import("./examples.js").Ask} */
  async function ask(request, signal) {
    const response = await fetch(endpoint, {
      method: "POST",
      headers: { ...headers, "Content-Type": "application/json" },
      body: JSON.stringify(request),
      signal,
    });
    const { data, errors } = await response.json();
    if (!data) throw new Error(errors[0].message);
    return data;
  }

  const { viewer } = await ask({ query: "{ viewer { subject } }" });
  const props = {
    fetcher,
    storage: editorStorage,
    defaultTabs: await exampleTabs(ask),
    defaultEditorToolsVisibility: "variables",
    plugins: [GraphiQLPluginExplorer.explorerPlugin({ showAttribution: false })],
  };
  editor.render(React.createElement(GraphiQL, props, signedInAs(viewer.subject)));
}

/**
 * Stands where GraphiQL has its logo.
 * @param {string} subject
 */
function signedInAs(subject) {
  const onClick = () => {
    signOut();
    location.reload();
  };
  const button = React.createElement("button", { onClick }, "Sign out");
  return React.createElement(GraphiQL.Logo, null, React.createElement("span", { className: "signed-in" }, subject, button));
}

// A link that differs only in its fragment does not load the page again.
addEventListener("hashchange", () => {
  if (tokenInLink()) location.reload();
});

element("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(/** @type {HTMLInputElement} */ (element("token")).value);
  location.reload();
});

const token = takeToken();
if (token) {
  showEditor(token).catch((error) => askForToken(`Could not sign in. ${error.message}`));
} else {
  askForToken("");
}
