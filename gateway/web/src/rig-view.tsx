// Defines <rig-view>, which shows the rig of the signed link in its src.
import { render } from "preact";
import theme from "./common/theme.css";
import type { Renew } from "./view/connection";
import type { State } from "./view/protocol";
import { Session } from "./view/session";
import { View } from "./view/view";
import styles from "./view/view.css";

const sheet = new CSSStyleSheet();
sheet.replaceSync(theme + styles);

class RigView extends HTMLElement {
  static readonly observedAttributes = ["src"];

  /** Gives a fresh link like src. It is only declared, so that a page may set it before this script runs. */
  declare renew?: Renew;
  /** Gives a fresh files link for the same rig and person. Without it no file or copy crosses. */
  declare files?: Renew;

  readonly #root = this.attachShadow({ mode: "open" });
  readonly #intersections = new IntersectionObserver((entries) => {
    this.#onScreen = entries.at(-1)?.isIntersecting ?? true;
    this.#reportVisibility();
  });
  #onScreen = true;
  #attached = false;
  #session?: Session;
  #announced?: State;

  get src(): string {
    return this.getAttribute("src") ?? "";
  }

  set src(link: string) {
    this.setAttribute("src", link);
  }

  connectedCallback(): void {
    // A src assigned before this script ran hides the accessor.
    if (Object.hasOwn(this, "src")) {
      const { src } = this;
      Reflect.deleteProperty(this, "src");
      this.src = src;
    }
    if (!this.#root.adoptedStyleSheets.includes(sheet)) this.#root.adoptedStyleSheets.push(sheet);
    this.#attached = true;
    this.#intersections.observe(this);
    document.addEventListener("visibilitychange", this.#reportVisibility);
    this.#restart();
  }

  disconnectedCallback(): void {
    this.#attached = false;
    this.#intersections.disconnect();
    document.removeEventListener("visibilitychange", this.#reportVisibility);
    this.#restart();
  }

  attributeChangedCallback(_name: string, before: string | null, now: string | null): void {
    if (this.#attached && before !== now) this.#restart();
  }

  #restart(): void {
    this.#session?.connection.close();
    this.#session = undefined;
    render(null, this.#root);
    if (!this.#attached || !this.src) return;
    this.#session = new Session(
      this.src,
      () => this.renew,
      () => this.files,
      this.#show,
    );
    this.#show();
    this.#reportVisibility();
    this.#session.connection.open();
  }

  readonly #reportVisibility = (): void => this.#session?.setVisible(this.#onScreen && !document.hidden);

  readonly #show = (): void => {
    if (!this.#session) return;
    const { snapshot } = this.#session;
    render(<View session={this.#session} snapshot={snapshot} />, this.#root);
    if (!snapshot.state || snapshot.state === this.#announced) return;
    this.#announced = snapshot.state;
    this.dispatchEvent(new CustomEvent("statechange", { detail: snapshot.state }));
  };
}

if (!customElements.get("rig-view")) customElements.define("rig-view", RigView);
