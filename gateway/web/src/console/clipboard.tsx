import type { VNode } from "preact";
import type { Permission } from "../view/lanes";
import { call } from "./api";
import { useLoaded, useTask } from "./load";
import { Failure, Pending } from "./parts";

const path = "/v1/me/clipboard";
const pollMS = 10_000;

/** The person's own permission, which is saved as it is changed. */
export function ClipboardSettings(): VNode {
  const { value, error } = useLoaded<Permission>(() => call("GET", path), pollMS);
  const task = useTask();
  const until = value?.from_rig_until && `Allowed until ${new Date(value.from_rig_until).toLocaleTimeString()}.`;

  function choice(name: "to_rig" | "from_rig", label: string, options: Record<string, string>, help?: string): VNode {
    return (
      <div class="setting">
        <div>
          <label for={name}>{label}</label>
          <p class="note">{help}</p>
        </div>
        <select
          id={name}
          value={value?.[name]}
          onChange={({ currentTarget }) => task.run(() => call("PATCH", path, { [name]: currentTarget.value }))}
        >
          {Object.entries(options).map(([consent, text]) => (
            <option key={consent} value={consent}>
              {text}
            </option>
          ))}
        </select>
      </div>
    );
  }

  return (
    <section class="card">
      <h2>Your clipboard</h2>
      {value ? (
        <>
          {choice(
            "to_rig",
            "Pasting into rigs",
            { allow: "Allow", deny: "Never" },
            "This section is yours alone, and is saved at once.",
          )}
          {choice(
            "from_rig",
            "Copying out of rigs",
            { ask: "Ask first", ten_minutes: "Allow for ten minutes", always: "Always allow" },
            until,
          )}
          <Failure message={task.message} />
        </>
      ) : (
        <Pending error={error} />
      )}
    </section>
  );
}
