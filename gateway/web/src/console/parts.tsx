// Small pieces that several screens use.
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Icon, type IconName } from "../common/icon";
import { messageOf } from "./api";
import { refresh } from "./load";

interface Titled {
  title: string;
  children?: ComponentChildren;
}

export function Empty({ icon, title, children }: Titled & { icon: IconName }): VNode {
  return (
    <div class="empty">
      <Icon name={icon} size={24} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

interface TableProps {
  kind?: string;
  label: string;
  /** Each heading, with its class. */
  columns: Record<string, string>;
  children: ComponentChildren;
}

/** A list whose rows end in their buttons. */
export function Table({ kind = "", label, columns, children }: TableProps): VNode {
  return (
    <table class={`rigs ${kind}`} aria-label={label}>
      <thead>
        <tr>
          {Object.entries(columns).map(([heading, name]) => (
            <th key={heading} class={name}>
              {heading}
            </th>
          ))}
          <th class="buttons">
            <span class="unseen">Actions</span>
          </th>
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

/** Stands in for what has not loaded. */
export function Pending({ error }: { error: unknown }): VNode {
  if (error === undefined) {
    return (
      <div class="empty" role="status" aria-label="Loading">
        <span class="spinner" />
      </div>
    );
  }
  return (
    <Empty icon="alert" title="This could not be loaded">
      <p role="alert">{messageOf(error)}</p>
      <button onClick={refresh}>Try again</button>
    </Empty>
  );
}

export function Failure({ message }: { message: string }): VNode | null {
  return message ? (
    <p class="failure" role="alert">
      {message}
    </p>
  ) : null;
}

export function Modal({ title, dismiss, children }: Titled & { dismiss: () => void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={dismiss}>
      <h2 id={heading}>{title}</h2>
      {children}
    </dialog>
  );
}

const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
const units = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function When({ at }: { at: string }): VNode {
  const ahead = Date.parse(at) - Date.now();
  const unit = units.find(([, size]) => Math.abs(ahead) >= size);
  const soon = ahead > 5000 ? "in under a minute" : "just now";
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {unit ? relative.format(Math.round(ahead / unit[1]), unit[0]) : soon}
    </time>
  );
}

/** Splits a list as people type it: by lines, commas or spaces. */
export function entriesOf(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

export function textOf(form: FormData, name: string): string {
  const value = form.get(name);
  return typeof value === "string" ? value.trim() : "";
}
