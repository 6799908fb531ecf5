import type { ClipboardBridge } from "./clipboard";
import type { Action, Send } from "./protocol";

const namedKey = /^(Enter|Tab|Escape|Backspace|Delete|Insert|Home|End|Page(Up|Down)|Arrow\w+|Pause|F([1-9]|1[0-2]))$/;
const onApple = /Mac|iPhone|iPad/.test(navigator.userAgent);
// Even escaped as JSON, this many characters fit one message and one action.
const textChunks = /[^]{1,8192}/gu;

/** The keys held, as the rig's Linux should see them: Command stands for Control. */
export function modifiersOf(event: KeyboardEvent | MouseEvent): string[] {
  const held = {
    Shift: event.shiftKey,
    Control: event.ctrlKey || (onApple && event.metaKey),
    Alt: event.altKey,
    Meta: event.metaKey && !onApple,
  };
  return Object.entries(held).flatMap(([name, down]) => (down ? [name] : []));
}

/** The one chord that never reaches a rig, so that the keyboard is never trapped. */
export function leavesView(event: KeyboardEvent): boolean {
  return event.key === "Escape" && event.shiftKey;
}

/** Gives the key to press, or nothing if the browser should turn the event into text. */
function keyOf(event: KeyboardEvent): string | undefined {
  // Safari ends a composition before the Enter that confirms it, and marks that only by the code.
  if (event.isComposing || event.keyCode === 229) return undefined;
  if (namedKey.test(event.key)) return event.key;
  if ([...event.key].length > 1) return undefined;
  // Windows reports AltGr as Control and Alt, and Apple's Option types characters.
  const altGraph = event.getModifierState("AltGraph") || (event.ctrlKey && event.altKey && !/[a-z\d]/i.test(event.key));
  if (altGraph || !(event.ctrlKey || event.metaKey || (event.altKey && !onApple))) return undefined;
  // On a layout with no Latin letters, shortcuts go by the key's place.
  return event.key > "~" && event.code.startsWith("Key") ? event.code.slice(3).toLowerCase() : event.key;
}

export function typeText(text: string, send: Send): void {
  for (const chunk of text.replace(/\r\n?/g, "\n").match(textChunks) ?? []) send({ action: "type", text: chunk });
}

/** Sends what is typed into field. Text comes from the field itself, so every layout and input method works. */
export function forwardKeyboard(
  field: HTMLTextAreaElement,
  sendNow: Send,
  clipboard: ClipboardBridge,
  signal: AbortSignal,
): void {
  const send = clipboard.inOrder(sendNow);
  let pasteChord: Action = { action: "key", key: "v", modifiers: ["Control"] };

  function flush(): void {
    typeText(field.value, send);
    field.value = "";
    field.classList.remove("composing");
  }

  function press(event: KeyboardEvent): void {
    const key = keyOf(event);
    if (key === undefined || leavesView(event)) return;
    const modifiers = modifiersOf(event);
    const shortcut = modifiers.includes("Control") ? key.toLowerCase() : "";
    const chord = { action: "key", key, modifiers };
    if (!clipboard.newerInRig && (shortcut === "v" || (key === "Insert" && event.shiftKey))) {
      pasteChord = chord;
      return;
    }
    event.preventDefault();
    send(chord);
    if (shortcut === "c" || shortcut === "x") clipboard.copyPressed();
  }

  // On-screen keyboards report deleting as an edit, with no key.
  function edit(event: InputEvent): void {
    if (event.inputType === "deleteContentBackward" && !event.isComposing) send({ action: "key", key: "Backspace" });
  }

  function paste(event: ClipboardEvent): void {
    event.preventDefault();
    if (event.clipboardData) clipboard.paste(event.clipboardData, pasteChord, sendNow);
  }

  field.addEventListener("keydown", press, { signal });
  field.addEventListener("beforeinput", edit, { signal });
  field.addEventListener("input", (event) => event.isComposing || flush(), { signal });
  field.addEventListener("compositionstart", () => field.classList.add("composing"), { signal });
  field.addEventListener("compositionend", flush, { signal });
  field.addEventListener("paste", paste, { signal });
  field.addEventListener("blur", () => (clipboard.newerInRig = false), { signal });
  clipboard.attended = () => document.hasFocus() && field.matches(":focus");
}
