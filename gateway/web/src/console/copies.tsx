// Forking and saving a rig, and the family that forks make.
import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import { takesActions } from "../common/rig";
import { call, type Rig, type RigList } from "./api";
import { Asking } from "./asking";
import { useLoaded } from "./load";
import { textOf } from "./parts";
import { Me, PhaseBadge } from "./rig-parts";
import { go, Link } from "./router";
import { snapshotsPath } from "./snapshots";

const pollMS = 5000;
const secondsInDay = 86_400;

export function CopyButtons({ rig }: { rig: Rig }): VNode | null {
  const me = useContext(Me);
  if (!rig.backend.startsWith("qemu") || !takesActions(rig.phase)) return null;
  const path = `/v1/rigs/${rig.id}`;

  async function fork(form: FormData): Promise<void> {
    const { rigs } = await call<RigList>("POST", `${path}/fork`, { count: textOf(form, "count") });
    if (rigs.length === 1) go(`/rigs/${rigs[0]?.id}`);
  }

  async function save(form: FormData): Promise<void> {
    const ttl_s = Number(textOf(form, "days")) * secondsInDay;
    await call("POST", `${path}/snapshots`, { name: textOf(form, "name") || undefined, ttl_s });
    go(snapshotsPath);
  }

  return (
    <>
      {!me?.conversation_id && (
        <Asking label="Fork" title="Fork this rig" confirm="Fork rig" submit={fork}>
          <label class="field">
            Copies
            <input name="count" type="number" min={1} max={64} defaultValue="1" required />
            <small>Each has this rig’s memory, files, sign-ins and allowed hosts. This rig carries on.</small>
          </label>
        </Asking>
      )}
      <Asking label="Snapshot" title="Save a snapshot" confirm="Save snapshot" submit={save}>
        <label class="field">
          Name
          <input name="name" placeholder="Optional" autocomplete="off" maxLength={128} />
          <small>Anyone who can reach this rig can open the snapshot, with every sign-in that it holds.</small>
        </label>
        <label class="field">
          Days to keep it
          <input name="days" type="number" min={1} max={365} defaultValue="30" required />
        </label>
      </Asking>
    </>
  );
}

export function Family({ rig }: { rig: Rig }): VNode | null {
  const { value } = useLoaded(() => call<RigList>("GET", `/v1/rigs/${rig.id}/family`), pollMS);
  if (!value || value.rigs.length < 2) return null;
  const all = [...value.rigs].reverse();
  const ids = new Set(all.map(({ id }) => id));
  const tops = all.filter(({ parent = "" }) => !ids.has(parent));
  return (
    <section class="card family" aria-labelledby="family">
      <h2 id="family">Family</h2>
      <div class="scroll">
        <Branch rigs={tops} all={all} current={rig.id} />
        {value.next && <p class="blank">Only the newest {all.length} are shown.</p>}
      </div>
    </section>
  );
}

function Branch({ rigs, all, current }: { rigs: Rig[]; all: Rig[]; current: string }): VNode | null {
  if (rigs.length === 0) return null;
  return (
    <ul>
      {rigs.map((rig) => (
        <li key={rig.id}>
          <div class="row">
            <Link to={`/rigs/${rig.id}`} class="grow clip" current={rig.id === current}>
              <code>{rig.id}</code>
            </Link>
            <PhaseBadge rig={rig} />
          </div>
          <Branch rigs={all.filter(({ parent }) => parent === rig.id)} all={all} current={current} />
        </li>
      ))}
    </ul>
  );
}
