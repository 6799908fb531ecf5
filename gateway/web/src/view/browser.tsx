// What surrounds a browser rig's picture: its address, tabs and dialogs.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Icon, type IconName } from "../common/icon";
import type { Action, Page, PageDialog, Send } from "./protocol";

interface Props {
  page: Page | undefined;
  driving: boolean;
  send: Send;
}

/** Completes an address as a browser does. Development hosts rarely have a certificate. */
function withScheme(typed: string): string {
  if (/^[a-z][a-z\d+.-]*:\/\//i.test(typed)) return typed;
  const local = /^([^/]*\.test|([^/]*\.)?localhost|[^/]*:\d+)([/?#]|$)/i.test(typed);
  return (local ? "http://" : "https://") + typed;
}

export function AddressBar({ page, driving, send }: Props): VNode {
  const [draft, setDraft] = useState<string>();
  const address = draft ?? (page?.url.startsWith("file:") ? "" : (page?.url ?? ""));

  function go(event: Event): void {
    event.preventDefault();
    if (driving && address.trim()) send({ action: "navigate", url: withScheme(address.trim()) });
    setDraft(undefined);
  }

  const button = (label: string, icon: IconName, action: Action): VNode => (
    <button type="button" class="quiet icon" title={label} aria-label={label} disabled={!driving} onClick={() => send(action)}>
      <Icon name={icon} />
    </button>
  );

  return (
    <form class="bar address row" onSubmit={go}>
      {button("Back", "back", { action: "history", delta: -1 })}
      {button("Forward", "forward", { action: "history", delta: 1 })}
      {button("Reload", "reload", { action: "reload" })}
      <input
        class="grow clip"
        aria-label="Address"
        placeholder={driving ? "Enter an address" : "No page yet"}
        inputmode="url"
        autocapitalize="off"
        spellcheck={false}
        readOnly={!driving}
        value={address}
        onFocus={(event) => event.currentTarget.select()}
        onInput={(event) => setDraft(event.currentTarget.value)}
        onBlur={() => setDraft(undefined)}
      />
    </form>
  );
}

export function Tabs({ page, driving, send }: Props): VNode | null {
  if (!page || page.tabs.length < 2) return null;
  return (
    <div class="bar tabs row" role="group" aria-label="Tabs">
      {page.tabs.map(({ id, title, url, active }) => (
        <div key={id} class={active ? "tab current row" : "tab row"}>
          <button
            class="quiet grow"
            title={url}
            aria-current={active}
            disabled={!driving}
            onClick={() => send({ action: "tab", id })}
          >
            <span class="clip">{title || url}</span>
          </button>
          {driving && (
            <button
              class="quiet icon"
              aria-label={`Close ${title || url}`}
              onClick={() => send({ action: "tab", id, close: true })}
            >
              <Icon name="close" size={12} />
            </button>
          )}
        </div>
      ))}
    </div>
  );
}

export function Dialog({ dialog, driving, send }: Omit<Props, "page"> & { dialog: PageDialog }): VNode {
  const form = useRef<HTMLFormElement>(null);
  const [text, setText] = useState<string>();

  // Only someone who is typing into the rig has the keyboard moved to its dialog, and back.
  useEffect(() => {
    const dialog = form.current;
    const root = dialog?.getRootNode() as ShadowRoot;
    const before = root.activeElement;
    if (!dialog || !(before instanceof HTMLTextAreaElement)) return;
    dialog.querySelector<HTMLElement>("input, .primary")?.focus();
    return () => {
      // They may be typing an address by the time that the page has its answer.
      if (!root.activeElement || dialog.contains(root.activeElement)) before.focus({ preventScroll: true });
    };
  }, []);

  function accept(event: Event): void {
    event.preventDefault();
    send({ action: "dialog", accept: true, text });
  }

  return (
    <div class="curtain dim" role="alertdialog" aria-labelledby="asker" aria-describedby="question">
      <form ref={form} class="dialog" onSubmit={accept}>
        <strong id="asker">The rig’s page says</strong>
        <p id="question">{dialog.message}</p>
        {driving && dialog.kind === "prompt" && (
          <input aria-label="Answer" onInput={(event) => setText(event.currentTarget.value)} />
        )}
        {driving ? (
          <div class="row end">
            {dialog.kind !== "alert" && (
              <button type="button" onClick={() => send({ action: "dialog", accept: false })}>
                Cancel
              </button>
            )}
            <button class="primary">OK</button>
          </div>
        ) : (
          <p class="muted">Waiting for an answer from whoever is in control.</p>
        )}
      </form>
    </div>
  );
}
