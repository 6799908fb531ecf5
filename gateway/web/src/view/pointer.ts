import { modifiersOf } from "./keyboard";
import type { Send, Size } from "./protocol";

const buttonNames = ["left", "middle", "right"];
const pixelsPerLine = 40;

/** Gives the screen's pixel that is nearest to the pointer. */
export function pixelAt(event: MouseEvent, picture: HTMLElement, screen: Size): [number, number] {
  const box = picture.getBoundingClientRect();
  const along = (share: number, size: number): number => Math.min(Math.max(Math.floor(share * size), 0), size - 1);
  return [
    along((event.clientX - box.left) / box.width, screen.width),
    along((event.clientY - box.top) / box.height, screen.height),
  ];
}

/** Sends the pointer's doings over a picture of the screen. Pressing on it focuses field. */
export function forwardPointer(picture: HTMLElement, field: HTMLElement, screen: Size, send: Send, signal: AbortSignal): void {
  const held = new Set<string>();
  let coordinate: [number, number] = [0, 0];

  function locate(event: MouseEvent): [number, number] {
    coordinate = pixelAt(event, picture, screen);
    return coordinate;
  }

  function click(action: string, button: string, event: MouseEvent): void {
    const count = Math.min(Math.max(event.detail, 1), 3);
    send({ action, coordinate: locate(event), button, click_count: count, modifiers: modifiersOf(event) });
  }

  function press(event: MouseEvent): void {
    const button = buttonNames[event.button];
    if (!button) return;
    event.preventDefault();
    held.add(button);
    click("left_mouse_down", button, event);
    // An input method shows its candidates beside the field.
    field.style.left = `${(100 * coordinate[0]) / screen.width}%`;
    field.style.top = `${(100 * coordinate[1]) / screen.height}%`;
    field.focus({ preventScroll: true });
  }

  function release(event: MouseEvent): void {
    const button = buttonNames[event.button];
    if (button && held.delete(button)) click("left_mouse_up", button, event);
  }

  function releaseAll(): void {
    for (const button of held) send({ action: "left_mouse_up", coordinate, button });
    held.clear();
  }

  function scroll(dx: number, dy: number): void {
    [dx, dy] = [Math.round(dx), Math.round(dy)];
    if (dx || dy) send({ action: "scroll", coordinate, dx, dy });
  }

  function move(event: PointerEvent): void {
    const [fromX, fromY] = coordinate;
    const [x, y] = locate(event);
    if (event.pointerType === "touch") scroll(fromX - x, fromY - y);
    else if (x !== fromX || y !== fromY) send({ action: "mouse_move", coordinate, modifiers: modifiersOf(event) });
  }

  function wheel(event: WheelEvent): void {
    event.preventDefault();
    locate(event);
    const unit = [1, pixelsPerLine, screen.height][event.deltaMode] ?? 1;
    scroll(event.deltaX * unit, event.deltaY * unit);
  }

  function capture(event: PointerEvent): void {
    locate(event);
    picture.setPointerCapture(event.pointerId);
  }

  picture.addEventListener("pointerdown", capture, { signal });
  picture.addEventListener("pointermove", move, { signal });
  picture.addEventListener("pointercancel", releaseAll, { signal });
  picture.addEventListener("mousedown", press, { signal });
  picture.addEventListener("wheel", wheel, { signal, passive: false });
  picture.addEventListener("contextmenu", (event) => event.preventDefault(), { signal });
  window.addEventListener("mouseup", release, { signal, capture: true });
  field.addEventListener("blur", releaseAll, { signal });
}
