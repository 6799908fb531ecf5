// Starts the one BiDi session. It outlives its connections, so a clone of a
// snapshot, or a shim whose socket dropped, only has to join it.
import { RemoteAgent } from "chrome://remote/content/components/RemoteAgent.sys.mjs";
import { modules } from "chrome://remote/content/webdriver-bidi/modules/ModuleRegistry.sys.mjs";
import { BrowserModule } from "./module.mjs";

const capabilities = { unhandledPromptBehavior: { default: "ignore", beforeUnload: "accept", file: "dismiss" } };

const events = [
  "browsingContext.contextCreated",
  "browsingContext.contextDestroyed",
  "browsingContext.userPromptClosed",
  "browsingContext.userPromptOpened",
  "log.entryAdded",
  "network.beforeRequestSent",
  "network.fetchError",
  "network.responseCompleted",
  "network.responseStarted",
];

export function serve() {
  const ready = startSession();
  // Early callers are held, not refused: their retries would delay the idle tasks that end startup.
  RemoteAgent.server.registerPathHandler("/rigs", async (/** @type {Gecko} */ request, /** @type {Gecko} */ response) => {
    response.seizePower();
    await (await ready).handle(request, response);
  });
}

/** @returns {Promise<Gecko>} */
async function startSession() {
  ChromeUtils.registerWindowActor("Rigs", {
    parent: { esModuleURI: "resource://rigs/loads.mjs" },
    child: { esModuleURI: "resource://rigs/frame.mjs", events: { DOMContentLoaded: { capture: true } } },
    allFrames: true,
    messageManagerGroups: ["browsers"],
  });
  ChromeUtils.registerProcessActor("RigsEntropy", {
    child: { esModuleURI: "resource://rigs/entropy.mjs" },
    includeParent: true,
  });
  // Firefox's own pop-ups show in no still and take no input. A <select> that stays shut takes keys.
  for (const popup of ["ContextMenu", "Select"]) ChromeUtils.unregisterWindowActor(popup);
  modules.root.rigs = { browser: BrowserModule };
  await RemoteAgent.browserStartupFinished;
  await RemoteAgent.webDriverBiDi.createSession(capabilities, new Set(["bidi"]));
  const { session } = RemoteAgent.webDriverBiDi;
  await session.execute("session", "subscribe", { events });
  await session.execute("rigs:browser", "start", {});
  return session;
}
