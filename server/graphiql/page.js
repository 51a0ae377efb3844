// Shows GraphiQL to someone who has a token, and asks anyone else for one.

import { exampleTabs } from "./examples.js";
import { editorStorage, signIn, signOut, takeToken, tokenInLink } from "./session.js";

const endpoint = new URL("graphql", location.href).href;
const editor = ReactDOM.createRoot(element("editor"));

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
   * Notices when the token stops working, though not one from the Headers pane.
   * @type {typeof fetch}
   */
  async function watchedFetch(url, options) {
    const response = await fetch(url, options);
    if (response.status === 401 && new Headers(options?.headers).get("Authorization") === headers.Authorization) {
      askForToken("The server no longer accepts this tab's token.");
    }
    return response;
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
  const fetcher = GraphiQL.createFetcher({
    url: endpoint,
    headers,
    fetch: watchedFetch,
    subscriptionUrl: endpoint.replace(/^http/, "ws"),
    wsConnectionParams: headers,
    enableIncrementalDelivery: false,
  });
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
