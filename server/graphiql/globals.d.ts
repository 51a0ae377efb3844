// What the third-party scripts define, as far as the page uses it.

declare const React: {
  createElement(type: unknown, props: object | null, ...children: unknown[]): object;
};

declare const ReactDOM: {
  createRoot(container: HTMLElement): { render(element: object | null): void };
};

type Fetcher = (request: object, options?: { headers?: Record<string, string> }) => unknown;

declare const GraphiQL: {
  Logo: unknown;
  GraphQL: {
    parse(document: string): { definitions: { variableDefinitions: { variable: { name: { value: string } } }[] }[] };
  };
  createFetcher(options: {
    url: string;
    headers: Record<string, string>;
    fetch: typeof fetch;
    wsClient: object;
    enableIncrementalDelivery: boolean;
  }): Fetcher;
};

declare const GraphiQLPluginExplorer: {
  explorerPlugin(options: { showAttribution: boolean }): unknown;
};
