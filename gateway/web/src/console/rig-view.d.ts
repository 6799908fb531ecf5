import type { Renew } from "../view/connection";

declare module "preact" {
  namespace JSX {
    interface IntrinsicElements {
      "rig-view": { src: string; renew: Renew; onstatechange: () => void };
    }
  }
}
