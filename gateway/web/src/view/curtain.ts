import type { IconName } from "../common/icon";
import { nameOf, sentence, whyEnded, type Problem } from "../common/rig";
import type { Snapshot } from "./session";

/** Why there is no live picture. With no icon, it is a wait. */
export interface Curtain {
  title: string;
  detail?: string;
  icon?: IconName;
}

function refused({ code, detail, close_reason }: Problem): Curtain {
  if (code === "rig_closed")
    return { title: "This rig has ended", detail: whyEnded({ close_reason, detail: "" }), icon: "power" };
  if (code === "unauthenticated")
    return { title: "This link has expired", detail: "Reload the page to get a new one.", icon: "alert" };
  return { title: "This rig cannot be shown", detail: sentence(detail), icon: "alert" };
}

export function curtainOf({ connected, retrying, refusal, state, screen, page }: Snapshot): Curtain | undefined {
  if (state?.phase === "closed") return { title: "This rig is closed", detail: whyEnded(state), icon: "power" };
  if (state?.phase === "failed") return { title: "This rig failed", detail: whyEnded(state), icon: "alert" };
  if (refusal) return refused(refusal);
  if (!state) return { title: "Connecting", detail: retrying ? "The gateway is not answering. Still trying." : undefined };
  if (!connected) return { title: "Reconnecting", detail: "The connection was lost." };
  if (state.phase === "provisioning") return { title: "Provisioning", detail: sentence(state.detail) };
  if (state.phase === "parked") return { title: "Parked", detail: "It was idle, and is waking up.", icon: "pause" };
  if (state.phase === "closing") return { title: "Closing" };
  if (state.private && !state.controlling) {
    return { title: "Private", detail: `The screen is hidden until ${nameOf(state.controller ?? "")} hands back.`, icon: "lock" };
  }
  // A page that shows a dialog paints nothing until someone answers it.
  return state.kind === "terminal" || screen || page?.dialog ? undefined : { title: "Waiting for the screen" };
}
