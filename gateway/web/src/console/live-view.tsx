import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { hasEnded, whyEnded } from "../common/rig";
import { call, type Rig } from "./api";
import { refresh, useLoaded } from "./load";
import { Empty, Pending } from "./parts";

// The gateway's public address may not be this page's, which is all that the CSP allows.
async function linkTo(id: string, lane: "control" | "files"): Promise<string> {
  const { query } = await call<{ query: string }>("POST", `/v1/rigs/${id}/links`, { lane });
  return `/rig/${lane === "files" ? lane : "stream"}/${id}?${query}`;
}

export function LiveView({ rig }: { rig: Rig }): VNode {
  // A rig that ends while it is watched says so itself.
  const [endedBefore] = useState(hasEnded(rig.phase));
  if (!endedBefore) return <Connected id={rig.id} />;
  return (
    <div class="card placeholder">
      <Empty
        icon={rig.phase === "failed" ? "alert" : "power"}
        title={rig.phase === "failed" ? "This rig failed" : "This rig is closed"}
      >
        <p>{whyEnded(rig)}</p>
      </Empty>
    </div>
  );
}

function Connected({ id }: { id: string }): VNode {
  const link = useLoaded<string>(async (last) => last ?? linkTo(id, "control"));
  // Preact sets no property that the element only declares.
  const equip = (view: HTMLElement | null): void => {
    if (view) Object.assign(view, { renew: () => linkTo(id, "control"), files: () => linkTo(id, "files") });
  };
  if (link.value) return <rig-view src={link.value} ref={equip} onstatechange={refresh} />;
  return (
    <div class="card placeholder">
      <Pending error={link.error} />
    </div>
  );
}
