import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import { Icon } from "../common/icon";
import { hasEnded, isPerson, nameOf, sentence, takesActions } from "../common/rig";
import { call, type Rig } from "./api";
import { RigApprovals } from "./approvals";
import { CopyButtons, Family } from "./copies";
import { SaveProfile } from "./profiles";
import { LiveView } from "./live-view";
import { isRefusal, useLoaded, useTask } from "./load";
import { Network } from "./network";
import { OpenRig } from "./open-rig";
import { Empty, Failure, Pending, When } from "./parts";
import { Ports } from "./ports";
import { ReplayLink } from "./replay";
import { labelsOf } from "./rig-list";
import { ControlBadge, inSameConversation, Me, PhaseBadge, RigButton, RigIcon, titleOf } from "./rig-parts";
import { Link } from "./router";
import { Timeline } from "./timeline";

const pollMS = 5000;
const isolations: Record<string, string> = { vm: "Virtual machine", container: "Container", none: "No isolation" };

interface Props {
  id: string;
  /** Shows the rig's whole conversation in place of the rig. */
  sideBySide: boolean;
  open: Rig[];
}

export function RigPage({ id, sideBySide, open }: Props): VNode {
  const { value: rig, error } = useLoaded(() => call<Rig>("GET", `/v1/rigs/${id}`), pollMS);
  if (isRefusal(error, "not_found")) {
    return (
      <Empty icon="alert" title="No such rig">
        <p>It does not exist, or is outside what you can reach.</p>
        <Link to="/">See all rigs</Link>
      </Empty>
    );
  }
  if (!rig) return <Pending error={error} />;
  const group = open.filter((other) => inSameConversation(other, rig)).reverse();
  return sideBySide ? <Conversation rig={rig} group={group} /> : <Single rig={rig} group={group} />;
}

function Single({ rig, group }: { rig: Rig; group: Rig[] }): VNode {
  const me = useContext(Me);
  const release = useTask();
  const holder = isPerson(rig.controller) && nameOf(rig.controller);
  const facts = [isolations[rig.isolation], rig.backend, rig.image, `${rig.vcpus} vCPU`, `${rig.memory_mb} MB`, ...labelsOf(rig)];
  return (
    <div class="page fill">
      <div class="heading row wrap">
        <div class="grow">
          <div class="row wrap">
            <h1>{titleOf(rig)}</h1>
            <code class="muted">{rig.id}</code>
            <PhaseBadge rig={rig} />
            {rig.phase === "ready" && !rig.egress_enforced && <span class="badge warn">Egress is not enforced</span>}
          </div>
          <p class="note clip">
            {facts.filter(Boolean).join(" · ")} · opened <When at={rig.created_at} />
            {!hasEnded(rig.phase) && (
              <>
                {" · ends "}
                <When at={rig.expires_at} />
              </>
            )}
          </p>
          {rig.image_note && <p class="note">{sentence(rig.image_note)}</p>}
        </div>
        <Failure message={release.message} />
        {holder && holder !== me?.name && me?.role === "admin" && (
          <button onClick={() => release.run(() => call("DELETE", `/v1/rigs/${rig.id}/control`))}>End {holder}’s control</button>
        )}
        {group.some(({ id }) => id !== rig.id) && (
          <Link to={`/rigs/${rig.id}/conversation`} class="button">
            <Icon name="columns" size={14} />
            Side by side
          </Link>
        )}
        <SaveProfile rig={rig} />
        <ReplayLink rig={rig} />
        <CopyButtons rig={rig} />
        <RigButton rig={rig} />
      </div>
      <RigApprovals id={rig.id} />
      <div class="workbench">
        <LiveView rig={rig} />
        <div class="side">
          <Timeline id={rig.id} />
          <Family rig={rig} />
          {rig.exec && takesActions(rig.phase) && <Ports rig={rig} />}
          {rig.egress_enforced && <Network rig={rig} />}
        </div>
      </div>
    </div>
  );
}

function Conversation({ rig, group }: { rig: Rig; group: Rig[] }): VNode {
  const me = useContext(Me);
  return (
    <div class="page">
      <div class="heading row">
        <h1>Conversation</h1>
        <code class="muted grow clip">{rig.conversation_id}</code>
        {rig.space === me?.space && <OpenRig conversation={rig.conversation_id} />}
      </div>
      {group.length === 0 && (
        <div class="card">
          <Empty icon="columns" title="This conversation has no open rigs" />
        </div>
      )}
      <div class="grid">
        {group.map((member) => (
          <section key={member.id} aria-label={titleOf(member)}>
            <div class="caption row">
              <Link to={`/rigs/${member.id}`} class="rig row">
                <RigIcon rig={member} />
                <strong>{titleOf(member)}</strong>
              </Link>
              <PhaseBadge rig={member} />
              <ControlBadge rig={member} />
              <span class="grow" />
              <RigButton rig={member} quiet />
            </div>
            <LiveView rig={member} />
          </section>
        ))}
      </div>
    </div>
  );
}
