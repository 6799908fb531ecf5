// The settings that bind agents.
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { call, messageOf } from "./api";
import { useLoaded } from "./load";
import { Failure, Pending } from "./parts";

interface Policy {
  read_only: boolean;
  classes: Record<string, string>;
}

interface Guardrails extends Policy {
  spaces: Record<string, Policy>;
  approval_ttl_s: number;
}

type Edit = (old: Policy) => Partial<Policy>;

const classes = {
  enclosureControl: "Change a rig",
  networkEgress: "Use the network",
  processSpawn: "Run programs",
  packageInstall: "Install apps",
};
const rules = { allow: "Allow", ask: "Ask", deny: "Deny" };

export function GuardrailSettings(): VNode {
  const { value, error } = useLoaded<Guardrails>(async (last) => last ?? call("GET", "/v1/guardrails"));
  return (
    <section class="card guardrails" aria-labelledby="guardrails">
      <h2 id="guardrails">Guardrails</h2>
      {value ? <GuardrailsForm initial={value} /> : <Pending error={error} />}
    </section>
  );
}

function GuardrailsForm({ initial }: { initial: Guardrails }): VNode {
  const [guardrails, setGuardrails] = useState(initial);
  const [progress, setProgress] = useState({ saved: false, failure: "" });
  const [space, setSpace] = useState("");
  const stored = useRef(Promise.resolve(initial));

  /** Saves edits in turn, each on what is stored then, so that another admin's changes survive. */
  function save(edit: (old: Guardrails) => Partial<Guardrails>): void {
    setGuardrails({ ...guardrails, ...edit(guardrails) });
    setProgress({ saved: false, failure: "" });
    const mine = stored.current.then(async (last) => {
      let failure = "";
      try {
        const old = await call<Guardrails>("GET", "/v1/guardrails");
        last = await call<Guardrails>("PUT", "/v1/guardrails", { ...old, ...edit(old) });
      } catch (error) {
        failure = messageOf(error);
      }
      const settled = stored.current === mine;
      if (settled) setGuardrails(last);
      setProgress((earlier) => ({ saved: settled, failure: failure || earlier.failure }));
      return last;
    });
    stored.current = mine;
  }

  const saveSpace = (name: string, edit: Edit): void =>
    save(({ spaces }) => {
      const old = new Map(Object.entries(spaces)).get(name) ?? { read_only: false, classes: {} };
      return { spaces: { ...spaces, [name]: { ...old, ...edit(old) } } };
    });

  const removeSpace = (name: string): void =>
    save(({ spaces }) => ({ spaces: Object.fromEntries(Object.entries(spaces).filter(([other]) => other !== name)) }));

  function addSpace(event: Event): void {
    event.preventDefault();
    saveSpace(space.trim(), () => ({}));
    setSpace("");
  }

  return (
    <>
      <p class="note">
        What agents may do besides observing; read-only refuses every verb. The stricter rule wins, and each change is saved at
        once.
      </p>
      <div class="rules">
        <table>
          <thead>
            <tr>
              <td />
              <th scope="col">Read-only</th>
              {Object.entries(classes).map(([name, label]) => (
                <th key={name} scope="col">
                  {label}
                  <small>{name}</small>
                </th>
              ))}
              <td />
            </tr>
          </thead>
          <tbody>
            <PolicyRow title="Workspace" policy={guardrails} change={save} />
            {Object.entries(guardrails.spaces).map(([name, policy]) => (
              <PolicyRow
                key={name}
                title={`Space ${name}`}
                policy={policy}
                change={(edit) => saveSpace(name, edit)}
                remove={() => removeSpace(name)}
              />
            ))}
          </tbody>
        </table>
      </div>
      <div class="row wrap">
        <form class="row grow" onSubmit={addSpace}>
          <input aria-label="Space" placeholder="Space" value={space} onInput={(event) => setSpace(event.currentTarget.value)} />
          <button disabled={!space.trim()}>Add space</button>
        </form>
        <Failure message={progress.failure} />
        <span class="muted" role="status">
          {progress.saved && !progress.failure && "In force"}
        </span>
      </div>
    </>
  );
}

interface RowProps {
  title: string;
  policy: Policy;
  change: (edit: Edit) => void;
  remove?: () => void;
}

function PolicyRow({ title, policy, change, remove }: RowProps): VNode {
  return (
    <tr>
      <th scope="row">{title}</th>
      <td>
        <input
          type="checkbox"
          aria-label={`${title}: read-only`}
          checked={policy.read_only}
          onChange={({ currentTarget: { checked } }) => change(() => ({ read_only: checked }))}
        />
      </td>
      {Object.entries(classes).map(([name, label]) => (
        <td key={name}>
          <select
            aria-label={`${title}: ${label}`}
            disabled={policy.read_only}
            value={policy.read_only ? "deny" : (policy.classes[name] ?? "allow")}
            onChange={({ currentTarget: { value } }) => change((old) => ({ classes: { ...old.classes, [name]: value } }))}
          >
            {Object.entries(rules).map(([rule, word]) => (
              <option key={rule} value={rule}>
                {word}
              </option>
            ))}
          </select>
        </td>
      ))}
      <td>
        {remove && (
          <button class="quiet" aria-label={`Remove ${title}`} onClick={remove}>
            Remove
          </button>
        )}
      </td>
    </tr>
  );
}
