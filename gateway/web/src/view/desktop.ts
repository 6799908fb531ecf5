import type { Action, Cursor, Send } from "./protocol";

const pixelsPerNotch = 100;
const mostNotches = 1000;

/** Sends a browser's input as a desktop's verbs, where they differ. */
export function asDesktop(send: Send): Send {
  const unscrolled = { dx: 0, dy: 0 };

  function scroll(input: Action, axis: "dx" | "dy", back: string, forth: string): void {
    const pixels = input[axis] as number;
    // A wheel's event is a whole notch, and a touchpad's only a part of one.
    const total = Math.abs(pixels) < pixelsPerNotch ? unscrolled[axis] + pixels : pixels;
    const notches = Math.trunc(total / pixelsPerNotch);
    unscrolled[axis] = total % pixelsPerNotch;
    if (!notches) return;
    const amount = Math.min(Math.abs(notches), mostNotches);
    send({ action: "scroll", coordinate: input.coordinate, scroll_direction: notches < 0 ? back : forth, scroll_amount: amount });
  }

  return (input) => {
    if (!("action" in input)) return send(input);
    const { action, coordinate, button } = input;
    const modifiers = (input.modifiers ?? []) as string[];
    switch (action) {
      case "mouse_move":
        return send({ action, coordinate });
      case "left_mouse_down":
        return send({ action, coordinate, button, text: modifiers.join("+") });
      case "left_mouse_up":
        return send({ action, coordinate, button });
      case "scroll":
        scroll(input, "dx", "left", "right");
        return scroll(input, "dy", "up", "down");
      case "key":
        return send({ action, text: [...modifiers, input.key === " " ? "space" : input.key].join("+") });
      default:
        return send(input);
    }
  };
}

/** Gives the CSS that has the person's own pointer take the rig's shape, so that it never lags. */
export function cursorStyle({ png, hot_x, hot_y }: Cursor): string {
  return `url("data:image/png;base64,${png}") ${hot_x} ${hot_y}, default`;
}
