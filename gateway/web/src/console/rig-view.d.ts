import type { Ref } from "preact";

declare module "preact" {
  namespace JSX {
    interface IntrinsicElements {
      "rig-view": { src: string; ref: Ref<HTMLElement>; onstatechange: () => void };
    }
  }
}
