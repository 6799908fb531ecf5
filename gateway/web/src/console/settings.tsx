import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, Refusal } from "./api";
import { ClipboardSettings } from "./clipboard";
import { DesktopImageSettings } from "./desktop-image";
import { GuardrailSettings } from "./guardrails";
import { IOSBridgeSettings } from "./ios-bridge";
import { isRefusal, useLoaded, useTask } from "./load";
import { Empty, entriesOf, Failure, Pending, textOf } from "./parts";

type Value = string | number | boolean | string[];
type Settings = Record<string, Value> & { idle_s: Record<string, number> };

interface Field {
  /** A setting's name, or idle_s.KIND. */
  name: string;
  label: string;
  help?: string;
  type: "list" | "text" | "switch" | "number";
  unit?: string;
  /** What an empty field means, if it may be empty. */
  placeholder?: string;
}

const sections: Record<string, Field[]> = {
  Network: [
    {
      name: "product_site",
      type: "text",
      label: "Product site",
      help: "The host that a browser rig reaches by default.",
      placeholder: "None",
    },
    {
      name: "egress_grantable",
      type: "list",
      label: "Hosts that agents may allow",
      help: "One a line, such as *.example.com. People can allow any host.",
      placeholder: "None",
    },
    {
      name: "embed_origins",
      type: "list",
      label: "Sites that may embed the live view",
      help: "One origin a line, such as https://app.example.com.",
      placeholder: "None",
    },
  ],
  Images: [
    {
      name: "exec_image",
      type: "text",
      label: "Terminal image",
      help: "rigs.smolvm.execImage, on every backend: a registry reference, such as python:3.13. It needs bash, and git, curl and socat or apt.",
      placeholder: "Default",
    },
    {
      name: "browser_image",
      type: "text",
      label: "Chromium image",
      help: "rigs.smolvm.browserImage, on every backend. It needs bash, and socat and chromium or apt. Firefox and WebKit ignore it.",
      placeholder: "Default",
    },
    {
      name: "allowed_images",
      type: "list",
      label: "Other images that a rig may ask for",
      help: "One a line, such as node:* or ghcr.io/acme/*.",
      placeholder: "None",
    },
  ],
  "Limits of a rig": [
    { name: "max_memory_mb", type: "number", label: "Memory", unit: "MB" },
    { name: "max_vcpus", type: "number", label: "Processors", unit: "vCPUs" },
    { name: "max_disk_mb", type: "number", label: "Disk", unit: "MB" },
    { name: "max_ttl_s", type: "number", label: "Lifetime", unit: "seconds" },
  ],
  Timeouts: [
    {
      name: "idle_s.terminal",
      type: "number",
      label: "Park an idle terminal after",
      help: "An idle rig is closed after twice this.",
      unit: "seconds",
      placeholder: "Default",
    },
    { name: "idle_s.browser", type: "number", label: "Park an idle browser after", unit: "seconds", placeholder: "Default" },
    {
      name: "hibernate",
      type: "switch",
      label: "Hibernate instead of closing",
      help: "An idle or evicted virtual machine goes to disk, and wakes when it is next used.",
    },
    {
      name: "control_lease_s",
      type: "number",
      label: "Hand control back after",
      help: "Counted from when its holder’s last view closes.",
      unit: "seconds",
    },
  ],
  "Audit log": [
    {
      name: "log_commands",
      type: "switch",
      label: "Keep whole commands",
      help: "Commands can hold secrets. Otherwise the log keeps only the program’s name.",
    },
    {
      name: "record",
      type: "switch",
      label: "Record every new rig",
      help: "Keeps its screen or terminal for replay, except in private control. Agents cannot turn this off.",
    },
  ],
};

function stored(settings: Settings, name: string): Value | undefined {
  const [, kind] = name.split(".");
  return kind ? settings.idle_s[kind] : settings[name];
}

function entered(form: FormData, { name, type }: Field): Value | undefined {
  const text = textOf(form, name);
  if (type === "number") return text ? Number(text) : undefined;
  return { list: entriesOf(text), switch: form.has(name), text }[type];
}

/** Gives only what the person changed, so that another admin's changes survive. */
function changesOf(form: FormData, settings: Settings, now: Settings): Record<string, unknown> {
  const changes: Record<string, unknown> = {};
  const idle: Record<string, unknown> = { ...now.idle_s };
  for (const field of Object.values(sections).flat()) {
    const value = entered(form, field);
    if (String(value) === String(stored(settings, field.name))) continue;
    const [, kind] = field.name.split(".");
    if (kind) changes.idle_s = Object.assign(idle, { [kind]: value });
    else changes[field.name] = value;
  }
  return changes;
}

export function SettingsPage(): VNode {
  const { value, error } = useLoaded<Settings>(async (last) => last ?? call("GET", "/v1/settings"));
  return (
    <div class="page form">
      <div class="heading">
        <h1>Settings</h1>
        <p class="muted">These apply to every rig in the workspace.</p>
      </div>
      <ClipboardSettings />
      {value ? (
        <>
          <GuardrailSettings />
          <SettingsForm initial={value} />
          <DesktopImageSettings />
          <IOSBridgeSettings />
        </>
      ) : (
        <div class="card">
          {isRefusal(error, "forbidden") ? <Empty icon="lock" title="Only admins can see settings" /> : <Pending error={error} />}
        </div>
      )}
    </div>
  );
}

function SettingsForm({ initial }: { initial: Settings }): VNode {
  const [settings, setSettings] = useState(initial);
  const [saved, setSaved] = useState(false);
  const task = useTask();
  const faulty = task.error instanceof Refusal ? task.error.problem.field?.split("[")[0] : undefined;

  function save(event: Event): void {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    task.run(async () => {
      const changes = changesOf(new FormData(form), settings, await call<Settings>("GET", "/v1/settings"));
      setSettings(await call<Settings>("PATCH", "/v1/settings", changes));
      setSaved(true);
      // Once the new defaults are rendered, show the values as the gateway spells them.
      setTimeout(() => form.reset());
    });
  }

  return (
    <form onSubmit={save} onInput={() => setSaved(false)}>
      {Object.entries(sections).map(([title, fields]) => (
        <section key={title} class="card">
          <h2>{title}</h2>
          {fields.map((field) => (
            <Setting key={field.name} field={field} value={stored(settings, field.name)} invalid={field.name === faulty} />
          ))}
        </section>
      ))}
      <div class="save row end">
        <Failure message={task.message} />
        <span class="muted" role="status">
          {saved && "Saved"}
        </span>
        <button class="primary" aria-busy={task.busy}>
          Save changes
        </button>
      </div>
    </form>
  );
}

function Setting({ field, value = "", invalid }: { field: Field; value?: Value; invalid: boolean }): VNode {
  const { name, label, help, type, unit, placeholder } = field;
  const shared = { id: name, name, placeholder, "aria-invalid": invalid, "aria-describedby": `${name}-help ${name}-unit` };
  const text = Array.isArray(value) ? value.join("\n") : String(value);
  return (
    <div class="setting">
      <div>
        <label for={name}>{label}</label>
        <p id={`${name}-help`} class="note">
          {help}
        </p>
      </div>
      <div class="row">
        {type === "list" && <textarea {...shared} class="grow" rows={3} spellcheck={false} defaultValue={text} />}
        {type === "text" && <input {...shared} class="grow" spellcheck={false} defaultValue={text} />}
        {type === "number" && <input {...shared} type="number" min={1} required={!placeholder} defaultValue={text} />}
        {type === "switch" && <input {...shared} type="checkbox" defaultChecked={value === true} />}
        <span id={`${name}-unit`} class="muted" hidden={!unit}>
          {unit}
        </span>
      </div>
    </div>
  );
}
