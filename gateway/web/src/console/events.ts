import { request, type Token } from "./api";
import { refresh } from "./load";

const retryMS = 3000;
const heartbeats = /^[:\n]*$/;
/** No event marks a call that expires, so a quiet stream still refreshes this often. */
const quietMS = 30_000;

/**
 * Refreshes the page on each of the workspace's events, so that a hidden tab
 * learns of a call for a person. A browser allows a host only six connections,
 * so one tab reads the stream and tells the others.
 */
export function followEvents(me: Token, signal: AbortSignal): void {
  const name = JSON.stringify(["rigs.events", me.workspace_id, me.space, me.conversation_id]);
  const tabs = new BroadcastChannel(name);
  tabs.onmessage = refresh;
  signal.addEventListener("abort", () => tabs.close());

  async function read(): Promise<void> {
    const { body } = await request("GET", "/v1/events", undefined, signal);
    let refreshedAt = performance.now();
    const write = (text: string): void => {
      if (heartbeats.test(text) && performance.now() - refreshedAt < quietMS) return;
      refreshedAt = performance.now();
      refresh();
      tabs.postMessage(null);
    };
    await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }));
  }

  async function lead(): Promise<void> {
    while (!signal.aborted) {
      // The page reports a gateway that does not answer; this only tries again.
      await read().catch(() => undefined);
      await new Promise((resolve) => setTimeout(resolve, retryMS));
    }
  }

  navigator.locks.request(name, { signal }, lead).catch(() => undefined);
}
