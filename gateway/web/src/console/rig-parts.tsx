// How a rig is named, and the buttons that end or repeat one.
import { createContext, type VNode } from "preact";
import { useContext } from "preact/hooks";
import { Icon } from "../common/icon";
import { hasEnded, isPerson, nameOf, sentence, type Phase } from "../common/rig";
import { call, request, type Egress, type Rig, type Token } from "./api";
import { Asking } from "./asking";
import { go } from "./router";

/** The signed-in person. */
export const Me = createContext<Token | undefined>(undefined);

export const engineNames: Record<string, string> = { chromium: "Chromium", firefox: "Firefox", webkit: "WebKit" };
const surfaceNames: Record<string, string> = { computer: "Desktop", mobile: "Android", ios: "iOS" };
const tones: Record<Phase, string> = { provisioning: "warn", ready: "good", parked: "", closing: "", closed: "", failed: "bad" };

export function titleOf({ exec, engine, surface }: Pick<Rig, "exec" | "engine" | "surface">): string {
  return exec ? "Terminal" : (engineNames[engine ?? ""] ?? surfaceNames[surface] ?? surface);
}

export function isPhone(surface: string): boolean {
  return surface === "mobile" || surface === "ios";
}

export function inSameConversation(a: Rig, b: Rig): boolean {
  return a.conversation_id === b.conversation_id && a.space === b.space;
}

export function isWaiting(rig: Rig): boolean {
  return Boolean(rig.control_request) && !isPerson(rig.controller) && !hasEnded(rig.phase);
}

export function RigIcon({ rig }: { rig: Rig }): VNode {
  return <Icon name={rig.exec ? "terminal" : rig.engine ? "browser" : isPhone(rig.surface) ? "phone" : "screen"} />;
}

export function PhaseBadge({ rig }: { rig: Rig }): VNode {
  return (
    <span class={`phase row ${tones[rig.phase]}`}>
      <span class="dot" />
      {sentence(rig.phase)}
    </span>
  );
}

export function ControlBadge({ rig }: { rig: Rig }): VNode | null {
  if (isWaiting(rig)) return <span class="badge warn">Needs a person</span>;
  if (!isPerson(rig.controller)) return null;
  return (
    <span class="badge active">
      {nameOf(rig.controller)} has {rig.private && "private "}control
    </span>
  );
}

/** Opens a rig like an ended one, with the same allowlist. */
async function reopen(ended: Rig): Promise<void> {
  const { surface, exec, engine, conversation_id, backend, labels, memory_mb, vcpus, disk_mb } = ended;
  const egress = isPhone(surface) ? undefined : await call<Egress>("GET", `/v1/rigs/${ended.id}/egress`);
  const like = { surface, exec, engine, conversation_id, backend: backend || undefined, labels, memory_mb, vcpus, disk_mb };
  // A desktop's image is always its workspace's, and a snapshot has its own disk.
  const image = surface === "computer" && !exec ? undefined : ended.image;
  const start = ended.snapshot ? { snapshot: ended.snapshot } : { image, profile: ended.profile };
  const response = await request("POST", "/v1/rigs", { ...like, ...start, record: ended.recorded });
  const { id } = (await response.json()) as Rig;
  if (egress && response.status === 201) await call("PUT", `/v1/rigs/${id}/egress`, { allow: egress.allow, deny: egress.deny });
  go(`/rigs/${id}`);
}

/** Close for an open rig, and Retry for a failed one. */
export function RigButton({ rig, quiet }: { rig: Rig; quiet?: boolean }): VNode | null {
  const me = useContext(Me);
  const name = `${titleOf(rig)} ${rig.id}`;
  const retry = rig.phase === "failed";
  // A token opens rigs only in its own space.
  if (rig.phase === "closed" || rig.phase === "closing" || (retry && rig.space !== me?.space)) return null;

  return retry ? (
    <Asking
      key="retry"
      label="Retry"
      subject={name}
      title="Try this rig again?"
      confirm="Open new rig"
      submit={() => reopen(rig)}
    >
      <p class="muted">
        A new rig opens in the same conversation, with the same size, labels, hosts and any profile or snapshot. Later files,
        environment variables, the choice of secrets and the time limit do not carry over.
      </p>
    </Asking>
  ) : (
    <Asking
      danger
      quiet={quiet}
      label="Close"
      subject={name}
      title="Close this rig?"
      confirm="Close rig"
      submit={() => call("DELETE", `/v1/rigs/${rig.id}`)}
    >
      <p class="muted">{name} and its disk are destroyed. Its timeline is kept.</p>
    </Asking>
  );
}
