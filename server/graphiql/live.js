// Runs GraphiQL's subscriptions. Its own client gives up on a server that stops, and waits for ever on one that hangs.

/** @typedef {{message: string, extensions?: {code: string}}} Failure */
/** @typedef {{next(result: object): void, complete(): void}} Sink */

const pingMilliseconds = 3000;
const retryMilliseconds = 2000;
const tokenRefused = 4403;
/** The close codes for a fault of the request, which would only come again. */
const faultsOfTheRequest = [1009, 4400];

const lost = { errors: [{ message: "There is no answer from fletch. This subscription goes on when there is one." }] };
const blocked = {
  errors: [{
    message: "fletch answers, but its WebSocket does not open. A proxy must pass on the header Upgrade, send X-Forwarded-Host, " +
      "and be in fletch's trustedProxies. Or else limits.sockets has been reached. This subscription keeps trying.",
  }],
};

const isHealthy = () => fetch("healthz", { cache: "no-store", signal: AbortSignal.timeout(pingMilliseconds) }).then(({ ok }) => ok, () => false);

/**
 * Makes GraphiQL's `wsClient`. Each subscription has a socket of its own.
 * @param {string} url
 * @param {Record<string, string>} headers
 * @param {() => void} refused is called when the server does not take their token
 */
export function socketClient(url, headers, refused) {
  /**
   * @param {object} request
   * @param {Sink} sink
   * @returns {() => void} the way to stop
   */
  function subscribe(request, sink) {
    /** @type {WebSocket} */
    let socket;
    let timer = 0;
    let stopped = false;

    function hangUp() {
      clearTimeout(timer);
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close();
    }

    function stop() {
      stopped = true;
      hangUp();
    }

    /** @param {boolean} [turnedAway] whether the socket closed without having opened, for which a browser gives no cause */
    async function reconnect(turnedAway) {
      hangUp();
      const cause = turnedAway && (await isHealthy()) ? blocked : lost;
      if (stopped) return;
      timer = setTimeout(connect, retryMilliseconds);
      sink.next(cause);
    }

    /** @param {Failure[]} failures */
    function fail(failures, tokenAtFault = failures.some(({ extensions }) => extensions?.code === "UNAUTHENTICATED")) {
      stop();
      // GraphiQL would show `error` too, but leaves a rejected promise behind.
      sink.next({ errors: failures });
      sink.complete();
      if (tokenAtFault) refused();
    }

    function connect() {
      socket = new WebSocket(url, "graphql-transport-ws");
      const send = (/** @type {object} */ message) => socket.send(JSON.stringify(message));
      const expectAnswer = () => (timer = setTimeout(reconnect, pingMilliseconds));
      const ping = () => {
        send({ type: "ping" });
        expectAnswer();
      };
      let opened = false;
      expectAnswer();
      socket.onopen = () => {
        opened = true;
        send({ type: "connection_init", payload: headers });
      };
      socket.onclose = ({ code, reason }) => {
        if (code === tokenRefused || faultsOfTheRequest.includes(code)) fail([{ message: reason }], code === tokenRefused);
        else reconnect(!opened);
      };
      socket.onmessage = ({ data }) => {
        clearTimeout(timer);
        timer = setTimeout(ping, pingMilliseconds);
        const { type, payload } = JSON.parse(data);
        if (type === "connection_ack") send({ type: "subscribe", id: "1", payload: request });
        if (type === "next") sink.next(payload);
        if (type === "error") fail(payload);
        if (type === "complete") {
          stop();
          sink.complete();
        }
      };
    }

    connect();
    return stop;
  }
  return { subscribe };
}

/**
 * Tells a slow answer from a server that hangs, by asking for its health meanwhile.
 * @param {Promise<unknown>} answer
 * @param {(hangs: boolean) => void} show
 */
export async function watchHealth(answer, show) {
  const ended = answer.then(() => true, () => true);
  const pause = () => new Promise((resolve) => setTimeout(resolve, pingMilliseconds));
  while (!(await Promise.race([ended, pause()]))) show(!(await Promise.race([ended, isHealthy()])));
  show(false);
}
