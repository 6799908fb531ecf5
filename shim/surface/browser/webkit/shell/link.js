// The WebSocket to the shim. A call {id, method, params} is answered by
// {id, result} or {id, error, message}; an event is {method, params}.
import Soup from "gi://Soup?version=3.0";

/** A failure that the shim tells apart by its code. */
export class Refusal extends Error {
  /**
   * @param {"gone" | "script" | "scriptless" | "no history"} code
   * @param {string} [message]
   */
  constructor(code, message = code) {
    super(message);
    this.code = code;
  }
}

const server = new Soup.Server();
/** @type {GObject} */
let shim = null;

/**
 * @param {string} method
 * @param {object} params
 */
export function emit(method, params) {
  send(shim, { method, params });
}

/**
 * @param {GObject} socket
 * @param {object} message
 */
function send(socket, message) {
  if (socket?.get_state() === Soup.WebsocketState.OPEN) socket.send_text(JSON.stringify(message));
}

/**
 * Answers calls on a loopback port, but never a page's. Events go to the newest connection.
 * @param {number} port
 * @param {(method: string, params: any) => unknown} run
 */
export function serve(port, run) {
  server.add_websocket_handler("/", null, null, (/** @type {GObject[]} */ ...[, request, , socket]) => {
    if (request.get_request_headers().get_one("Origin") !== null) return socket.close(Soup.WebsocketCloseCode.POLICY_VIOLATION, null);
    shim = socket;
    socket.set_max_incoming_payload_size(0);
    socket.connect("message", async (/** @type {GObject[]} */ ...[, , bytes]) => {
      const { id, method, params } = JSON.parse(new TextDecoder().decode(bytes.toArray()));
      try {
        send(socket, { id, result: (await run(method, params)) ?? null });
      } catch (error) {
        const code = error instanceof Refusal ? error.code : "failed";
        send(socket, { id, error: code, message: /** @type {Error} */ (error).message });
      }
    });
  });
  server.listen_local(port, Soup.ServerListenOptions.IPV4_ONLY);
}
