import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { hasEnded, sentence, whyEnded } from "../common/rig";
import { listRigs, type Rig, type RigList } from "./api";
import { refresh, useLoaded, type Loaded } from "./load";
import { OpenRig } from "./open-rig";
import { Empty, Pending, Table, When } from "./parts";
import { ControlBadge, PhaseBadge, RigButton, RigIcon, titleOf } from "./rig-parts";
import { Link } from "./router";

const endedPage = 10;
const endedPollMS = 10_000;

function matches(rig: Rig, filter: string): boolean {
  const text = [rig.id, titleOf(rig), rig.conversation_id, rig.phase, ...labelsOf(rig)].join("\n").toLowerCase();
  return text.includes(filter.trim().toLowerCase());
}

export function labelsOf(rig: Rig): string[] {
  return Object.entries(rig.labels ?? {}).map(([name, value]) => `${name}=${value}`);
}

export function RigListPage({ open }: { open: Loaded<RigList> }): VNode {
  const [filter, setFilter] = useState("");
  const [endedCount, setEndedCount] = useState(endedPage);
  const { value: ended, error } = useLoaded(() => listRigs("phase=closed&phase=failed", endedCount), endedPollMS);
  const [openRigs, endedRigs] = [open.value, ended].map((list) => list?.rigs.filter((rig) => matches(rig, filter)));

  function showMore(): void {
    setEndedCount(endedCount + 5 * endedPage);
    setTimeout(refresh);
  }

  return (
    <div class="page narrow">
      <div class="heading row">
        <h1 class="grow">Rigs</h1>
        <input
          type="search"
          aria-label="Filter rigs"
          placeholder="Filter"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <OpenRig />
      </div>
      <div class="card">
        {!openRigs ? (
          <Pending error={open.error} />
        ) : openRigs.length > 0 ? (
          <Rigs label="Open rigs" rigs={openRigs} />
        ) : filter.trim() ? (
          <Empty icon="screen" title="No open rig matches" />
        ) : (
          <Empty icon="screen" title="No rigs are open">
            <p>
              A rig appears here as soon as an agent opens one. Open your own above, or run <code>rig open</code>.
            </p>
          </Empty>
        )}
      </div>
      {open.value && (error !== undefined || Boolean(ended?.rigs.length)) && (
        <>
          <h2 class="subheading">Ended</h2>
          <div class="card">
            {!endedRigs || error !== undefined ? (
              <Pending error={error} />
            ) : endedRigs.length > 0 ? (
              <Rigs label="Ended rigs" rigs={endedRigs} />
            ) : (
              <Empty icon="screen" title={ended?.next ? "No recent rig matches" : "No ended rig matches"} />
            )}
          </div>
        </>
      )}
      {ended?.next && (
        <button class="more" onClick={showMore}>
          Show older rigs
        </button>
      )}
    </div>
  );
}

function Rigs({ label, rigs }: { label: string; rigs: Rig[] }): VNode {
  return (
    <Table label={label} columns={{ Rig: "", Status: "", Conversation: "optional", Opened: "optional opened" }}>
      {rigs.map((rig) => (
        <Row key={rig.id} rig={rig} />
      ))}
    </Table>
  );
}

function Row({ rig }: { rig: Rig }): VNode {
  const detail = hasEnded(rig.phase) ? whyEnded(rig) : sentence(rig.detail);
  const labels = labelsOf(rig).join(", ");
  return (
    <tr>
      <td>
        <Link to={`/rigs/${rig.id}`} class="rig row">
          <RigIcon rig={rig} />
          <span class="grow">
            <strong>{titleOf(rig)}</strong> <code class="note clip">{rig.id}</code>
          </span>
        </Link>
      </td>
      <td>
        <div class="row wrap">
          <PhaseBadge rig={rig} />
          <ControlBadge rig={rig} />
        </div>
        <div class="note clip" title={detail}>
          {detail}
        </div>
      </td>
      <td class="optional">
        <div class="clip" title={rig.conversation_id}>
          {hasEnded(rig.phase) ? rig.conversation_id : <Link to={`/rigs/${rig.id}/conversation`}>{rig.conversation_id}</Link>}
        </div>
        <div class="note clip" title={labels}>
          {labels}
        </div>
      </td>
      <td class="optional muted">
        <When at={rig.created_at} />
      </td>
      <td class="buttons">
        <RigButton rig={rig} quiet />
      </td>
    </tr>
  );
}
