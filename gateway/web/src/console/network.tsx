import type { VNode } from "preact";
import { hasEnded, sentence } from "../common/rig";
import { call, type Egress, type Rig } from "./api";
import { standingDenials } from "./denials";
import { useLoaded, useTask } from "./load";
import { entriesOf, Failure, Pending, textOf } from "./parts";
import { useSteady } from "./steady";

const pollMS = 2000;

export function Network({ rig }: { rig: Rig }): VNode {
  const path = `/v1/rigs/${rig.id}/egress`;
  const { value: egress, error } = useLoaded(() => call<Egress>("GET", path), pollMS);
  const task = useTask();
  const denials = egress ? standingDenials(egress) : [];
  const [steadyDenials, steadyAllowed] = [useSteady(denials.map(({ entry }) => entry)), useSteady(egress?.allow ?? [])];
  const editable = !hasEnded(rig.phase);

  // The lists are read again first, since an agent may have just narrowed them.
  function edit(change: (allow: string[]) => string[], done?: () => void): void {
    task.run(async () => {
      const { allow, deny } = await call<Egress>("GET", path);
      await call("PUT", path, { allow: change(allow), deny });
      done?.();
    });
  }

  function add(event: Event): void {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const entries = entriesOf(textOf(new FormData(form), "host"));
    edit(
      (allow) => [...allow, ...entries],
      () => form.reset(),
    );
  }

  return (
    <section class="card network" aria-labelledby="denied">
      <h2 id="denied">Denied hosts</h2>
      <div class="scroll">
        {!egress && <Pending error={error} />}
        {egress && denials.length === 0 && <p class="blank">Nothing is being denied.</p>}
        <ul>
          {denials.map(({ entry, reason, grantable }, i) => (
            <li key={entry} class="row">
              <div class="grow">
                <code>{entry}</code>
                <p class="note">{sentence(reason)}</p>
              </div>
              {editable && grantable && (
                <button
                  disabled={!steadyDenials[i]}
                  aria-label={`Allow ${entry}`}
                  onClick={() => edit((allow) => [...allow, entry])}
                >
                  Allow
                </button>
              )}
            </li>
          ))}
        </ul>
        <Failure message={task.message} />
        {egress && (
          <details>
            <summary>Allowed hosts ({egress.allow.length})</summary>
            {editable && (
              <form class="row" onSubmit={add}>
                <input
                  class="grow"
                  name="host"
                  aria-label="Host to allow"
                  placeholder="example.com"
                  required
                  spellcheck={false}
                />
                <button>Add</button>
              </form>
            )}
            <ul>
              {egress.allow.map((entry, i) => (
                <li key={entry} class="row">
                  <code class="grow">{entry}</code>
                  {editable && (
                    <button
                      class="quiet"
                      disabled={!steadyAllowed[i]}
                      aria-label={`Remove ${entry}`}
                      onClick={() => edit((allow) => allow.filter((kept) => kept !== entry))}
                    >
                      Remove
                    </button>
                  )}
                </li>
              ))}
            </ul>
            {egress.deny.length > 0 && <p class="blank">Always denied: {egress.deny.join(", ")}</p>}
          </details>
        )}
      </div>
    </section>
  );
}
