// The calls that agents wait to be allowed.
import { createContext, type VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import { nameOf } from "../common/rig";
import { call } from "./api";
import { useLoaded, useTask, type Loaded } from "./load";
import { Empty, Failure, Pending, When } from "./parts";
import { Link, settingsPath } from "./router";
import { useSteady } from "./steady";

interface Approval {
  id: string;
  principal: string;
  rig_id?: string;
  conversation_id?: string;
  space?: string;
  classes: string[];
  steps: { action: string; args: Record<string, unknown> }[];
  expires_at: string;
}

export const approvalsPath = "/approvals";
// Events bring new ones at once; this drops those that expire.
const pollMS = 5000;

export const Approvals = createContext<Loaded<Approval[]>>({});

export function useApprovals(): Loaded<Approval[]> {
  return useLoaded(async () => (await call<{ approvals: Approval[] }>("GET", "/v1/approvals")).approvals, pollMS);
}

export function ApprovalsLink({ count, current }: { count: number; current: boolean }): VNode {
  return (
    <Link to={approvalsPath} current={current}>
      Approvals {count > 0 && <span class="badge warn">{count}</span>}
    </Link>
  );
}

export function ApprovalsPage(): VNode {
  const { value, error } = useContext(Approvals);
  return (
    <div class="page form">
      <div class="heading">
        <h1>Approvals</h1>
        <p class="muted">Each lets an agent make the call shown, once.</p>
      </div>
      {value?.length ? (
        <Requests approvals={value} />
      ) : (
        <div class="card">
          {value ? (
            <Empty icon="lock" title="Nothing is waiting">
              <p>
                Agents ask here when the <Link to={settingsPath}>guardrails</Link> tell them to.
              </p>
            </Empty>
          ) : (
            <Pending error={error} />
          )}
        </div>
      )}
    </div>
  );
}

export function RigApprovals({ id }: { id: string }): VNode | null {
  const own = useContext(Approvals).value?.filter((approval) => approval.rig_id === id) ?? [];
  return own.length > 0 ? (
    <div class="approvals">
      <Requests approvals={own} onRig />
    </div>
  ) : null;
}

function Requests({ approvals, onRig = false }: { approvals: Approval[]; onRig?: boolean }): VNode {
  const steady = useSteady(approvals.map(({ id }) => id));
  return (
    <>
      {approvals.map((approval, i) => (
        <Request key={approval.id} approval={approval} onRig={onRig} steady={steady[i]} />
      ))}
    </>
  );
}

function Request({ approval, onRig, steady }: { approval: Approval; onRig: boolean; steady?: boolean }): VNode {
  const { id, principal, rig_id, conversation_id, space, classes, steps, expires_at } = approval;
  const [reason, setReason] = useState("");
  const task = useTask();
  const answer = (decision: string): void => task.run(() => call("POST", `/v1/approvals/${id}`, { decision, reason }));
  const place = [conversation_id && `conversation ${conversation_id}`, space && `space ${space}`].filter(Boolean).join(" · ");
  return (
    <section class="card approval" aria-label={`Approval ${id}`}>
      <h2 class="row wrap">
        <span>
          <Plain text={nameOf(principal)} /> asks for {steps.length === 1 ? "one action" : `${steps.length} actions`}
        </span>
        {classes.map((name) => (
          <span key={name} class="badge warn">
            {name}
          </span>
        ))}
        <span class="grow" />
        <span class="note">
          expires <When at={expires_at} />
        </span>
      </h2>
      {!onRig && (rig_id || place) && (
        <p class="note">
          {rig_id && <Link to={`/rigs/${rig_id}`}>{rig_id}</Link>} <Plain text={place} />
        </p>
      )}
      <ol>
        {steps.map(({ action, args }, i) => (
          <li key={i}>
            <strong>{action}</strong>
            <dl>
              {Object.entries(args).map(([name, value]) => (
                <div key={name}>
                  <dt>{name}</dt>
                  <dd>
                    <Plain text={typeof value === "string" ? value : JSON.stringify(value)} />
                  </dd>
                </div>
              ))}
            </dl>
          </li>
        ))}
      </ol>
      <div class="row wrap">
        <input
          class="grow"
          aria-label="Reason"
          placeholder="Reason, for the agent (optional)"
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
        <button disabled={!steady} onClick={() => answer("deny")}>
          Deny
        </button>
        <button class="primary" disabled={!steady} aria-busy={task.busy} onClick={() => answer("approve")}>
          Approve
        </button>
        <Failure message={task.message} />
      </div>
    </section>
  );
}

const unseen = /([^\P{C}\n]|[^\P{Z} ]|\p{Default_Ignorable_Code_Point})/u;

/** Spells out each character that would not show, or would reorder the others. */
function Plain({ text }: { text: string }): VNode {
  const spelled = (character: string): string =>
    `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0") ?? ""}`;
  return <>{text.split(unseen).map((part, i) => (i % 2 === 0 ? part : <mark key={i}>{spelled(part)}</mark>))}</>;
}
