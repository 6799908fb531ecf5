import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../common/icon";
import { call, type Rig } from "./api";
import { ModalForm } from "./asking";
import { entriesOf, textOf } from "./parts";
import { ProfileField } from "./profiles";
import { engineNames, isPhone } from "./rig-parts";
import { go } from "./router";

const surfaces: Record<string, string> = {
  terminal: "Terminal",
  browser: "Browser",
  computer: "Desktop",
  mobile: "Android",
  ios: "iOS",
};

/** The button that opens a rig. Given a conversation, it adds to it and stays on the page. */
export function OpenRig({ conversation }: { conversation?: string }): VNode {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <button class="primary" onClick={() => setAsking(true)}>
        <Icon name="plus" size={14} />
        Open rig
      </button>
      {asking && <OpenForm conversation={conversation} dismiss={() => setAsking(false)} />}
    </>
  );
}

function OpenForm({ conversation, dismiss }: { conversation?: string; dismiss: () => void }): VNode {
  const [surface, setSurface] = useState(conversation ? "browser" : "terminal");
  const [engine, setEngine] = useState("chromium");
  const gated = !isPhone(surface);

  async function submit(form: FormData): Promise<void> {
    const { id } = await call<Rig>("POST", "/v1/rigs", {
      surface,
      engine: surface === "browser" ? engine : undefined,
      profile: surface === "browser" ? textOf(form, "profile") || undefined : undefined,
      record: form.has("record"),
      conversation_id: conversation ?? (textOf(form, "conversation") || undefined),
      egress: gated ? entriesOf(textOf(form, "hosts")) : undefined,
    });
    if (!conversation) go(`/rigs/${id}`);
  }

  return (
    <ModalForm title="Open a rig" confirm="Open" submit={submit} dismiss={dismiss}>
      <Choice legend="Surface" names={surfaces} value={surface} choose={setSurface} />
      {surface === "browser" && <Choice legend="Engine" names={engineNames} value={engine} choose={setEngine} />}
      {surface === "browser" && <ProfileField />}
      <label class="field">
        Conversation
        <input
          name="conversation"
          placeholder="A new one"
          autocomplete="off"
          defaultValue={conversation}
          readOnly={Boolean(conversation)}
        />
        <small>A conversation holds one terminal and one browser of each engine.</small>
      </label>
      {gated ? (
        <label class="field">
          Allowed hosts
          <textarea name="hosts" rows={3} placeholder={"example.com\n*.example.com"} spellcheck={false} />
          <small>Added to the defaults. Every other host is denied.</small>
        </label>
      ) : (
        <p class="muted">A phone keeps to no allowlist, so it can reach any site.</p>
      )}
      <label class="row">
        <input type="checkbox" name="record" />
        Record for replay
      </label>
    </ModalForm>
  );
}

interface ChoiceProps {
  legend: string;
  names: Record<string, string>;
  value: string;
  choose: (value: string) => void;
}

function Choice({ legend, names, value, choose }: ChoiceProps): VNode {
  return (
    <fieldset class="choice">
      <legend>{legend}</legend>
      {Object.entries(names).map(([key, name]) => (
        <label key={key}>
          <input type="radio" name={legend} checked={key === value} onChange={() => choose(key)} />
          {name}
        </label>
      ))}
    </fieldset>
  );
}
