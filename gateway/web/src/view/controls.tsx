import type { ComponentChildren, Ref, VNode } from "preact";
import { Icon } from "../common/icon";
import { isPerson, nameOf } from "../common/rig";
import type { State } from "./protocol";

interface Props {
  /** Unset while the rig is not live. */
  state: State | undefined;
  /** The button that takes or hands back. */
  toggle: Ref<HTMLButtonElement>;
  take: (privately: boolean) => void;
  handBack: () => void;
  children: ComponentChildren;
}

function statusOf(state: State | undefined): [tone: string, text: string] {
  if (!state) return ["", "Not live"];
  if (state.controlling) return ["active", state.private ? "You have control, privately" : "You have control"];
  if (isPerson(state.controller)) return ["active", `${nameOf(state.controller)} has control`];
  if (state.control_request)
    return ["warn", `${nameOf(state.control_request.by)} needs a person: ${state.control_request.reason}`];
  return ["good", "Watching"];
}

/** Says who drives the rig, and lets a control link change that. */
export function Controls({ state, toggle, take, handBack, children }: Props): VNode {
  const [tone, status] = statusOf(state);
  const controlling = state?.controlling ?? false;
  const taken = !controlling && isPerson(state?.controller ?? null);
  return (
    <div class={`bar controls row ${tone}`}>
      <span class="dot" />
      <span class="grow clip" role="status" title={status}>
        {status}
      </span>
      <span class="hint muted">
        <kbd>Shift+Esc</kbd> frees the keyboard
      </span>
      {state?.recorded && (
        <span class="row muted" title="This rig is recorded for replay, except while control is private">
          <Icon name={state.private ? "pause" : "record"} size={14} />
          {state.private ? "Recording paused" : "Recording"}
        </span>
      )}
      {children}
      {state?.lane === "control" && (
        <>
          {!(controlling && state.private) && (
            <button
              disabled={taken}
              title="Hides the screen from the agent and other viewers, for typing secrets. Tabs in which an agent ran code load afresh."
              onClick={() => take(true)}
            >
              <Icon name="lock" size={14} />
              <span class="wide">{controlling ? "Go private" : "Take privately"}</span>
            </button>
          )}
          <button ref={toggle} class="primary" disabled={taken} onClick={controlling ? handBack : () => take(false)}>
            {controlling ? "Hand back" : "Take control"}
          </button>
        </>
      )}
    </div>
  );
}
