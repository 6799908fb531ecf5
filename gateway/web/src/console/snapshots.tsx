import type { VNode } from "preact";
import { nameOf } from "../common/rig";
import { call, request, type Rig } from "./api";
import { useLoaded, useTask } from "./load";
import { Asking } from "./asking";
import { Empty, Failure, Pending, Table, When } from "./parts";
import { titleOf } from "./rig-parts";
import { go, Link } from "./router";

export const snapshotsPath = "/snapshots";
const pollMS = 5000;
const megabytes = new Intl.NumberFormat("en", { style: "unit", unit: "megabyte", maximumFractionDigits: 0 });

interface Snapshot extends Pick<Rig, "id" | "surface" | "exec" | "engine" | "created_at" | "expires_at"> {
  name: string;
  rig_id: string;
  bytes: number;
  created_by: string;
}

interface SnapshotList {
  snapshots: Snapshot[];
  next: string;
}

async function listSnapshots(cursor = ""): Promise<Snapshot[]> {
  const { snapshots, next } = await call<SnapshotList>("GET", `/v1/snapshots?limit=1000&cursor=${cursor}`);
  return next ? [...snapshots, ...(await listSnapshots(next))] : snapshots;
}

export function SnapshotsPage(): VNode {
  const { value: snapshots, error } = useLoaded(() => listSnapshots(), pollMS);
  return (
    <div class="page narrow">
      <div class="heading row">
        <h1 class="grow">Snapshots</h1>
      </div>
      <div class="card">
        {!snapshots ? (
          <Pending error={error} />
        ) : snapshots.length === 0 ? (
          <Empty icon="copy" title="No snapshots">
            <p>
              Save one from a virtual machine’s page, or run <code>rig snapshot save</code>.
            </p>
          </Empty>
        ) : (
          <Table
            kind="snapshots"
            label="Snapshots"
            columns={{ Snapshot: "", "Taken of": "optional", Saved: "optional", Expires: "" }}
          >
            {snapshots.map((snapshot) => (
              <Row key={snapshot.id} snapshot={snapshot} />
            ))}
          </Table>
        )}
      </div>
    </div>
  );
}

function Row({ snapshot }: { snapshot: Snapshot }): VNode {
  const opening = useTask();
  const name = snapshot.name || snapshot.id;
  const open = (): void =>
    opening.run(async () => go(`/rigs/${(await call<Rig>("POST", "/v1/rigs", { snapshot: snapshot.id })).id}`));

  return (
    <tr>
      <td>
        <div class="clip" title={name}>
          <strong>{name}</strong>
        </div>
        <div class="note clip">
          {titleOf(snapshot)} · {megabytes.format(snapshot.bytes / 2 ** 20)}
        </div>
        <Failure message={opening.message} />
      </td>
      <td class="optional clip">
        <Link to={`/rigs/${snapshot.rig_id}`}>{snapshot.rig_id}</Link>
      </td>
      <td class="optional muted clip">
        <When at={snapshot.created_at} /> by {nameOf(snapshot.created_by)}
      </td>
      <td class="muted">
        <When at={snapshot.expires_at} />
      </td>
      <td class="buttons">
        <button aria-label={`Open ${name}`} aria-busy={opening.busy} onClick={open}>
          Open
        </button>{" "}
        <Asking
          danger
          quiet
          label="Delete"
          subject={name}
          title="Delete this snapshot?"
          confirm="Delete snapshot"
          submit={() => request("DELETE", `/v1/snapshots/${snapshot.id}`)}
        >
          <p class="muted">{name} cannot be opened again. Rigs that were opened from it carry on.</p>
        </Asking>
      </td>
    </tr>
  );
}
