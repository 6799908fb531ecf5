// The terminal emulator, in a file of its own that only terminal rigs load.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import styles from "@xterm/xterm/css/xterm.css";

const sheet = new CSSStyleSheet();
sheet.replaceSync(styles);

const hyperlinkCommand = 8;
const theme = {
  background: "#0e1013",
  foreground: "#dfe2e6",
  selectionBackground: "#33456e",
  red: "#ff8f87",
  green: "#57c98a",
  yellow: "#f0b654",
  blue: "#85a9ff",
  magenta: "#d19bf5",
  cyan: "#62cbd9",
};

/** Opens an emulator that fills host, which is in a shadow tree, until signal aborts. */
export function openTerminal(host: HTMLElement, signal: AbortSignal): Terminal {
  const { adoptedStyleSheets } = host.getRootNode() as ShadowRoot;
  if (!adoptedStyleSheets.includes(sheet)) adoptedStyleSheets.push(sheet);

  const fontFamily = getComputedStyle(host).getPropertyValue("--mono");
  const terminal = new Terminal({
    theme,
    fontFamily,
    fontSize: 13,
    lineHeight: 1.15,
    scrollback: 5000,
    minimumContrastRatio: 4.5,
  });
  // A guest's text must not become a link that hides its address.
  terminal.parser.registerOscHandler(hyperlinkCommand, () => true);
  const fitter = new FitAddon();
  terminal.loadAddon(fitter);
  terminal.open(host);
  fitter.fit();

  const resizes = new ResizeObserver(() => fitter.fit());
  resizes.observe(host);
  signal.addEventListener("abort", () => {
    resizes.disconnect();
    terminal.dispose();
  });
  return terminal;
}
