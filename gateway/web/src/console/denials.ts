import type { Egress } from "./api";

/** A refusal that still stands. */
export interface Denied {
  /** The host, spelled as an allowlist's entry. */
  entry: string;
  reason: string;
  /** Adding the entry would let it through. */
  grantable: boolean;
}

const lookUp = 0;
const webPorts = [80, 443];
// A guest chooses these names. One with a wildcard or a port in it must never become an entry.
const plainHost = /^([a-z\d_-]+\.)*[a-z][a-z\d_-]*$/i;

/** Gives the port of each entry that matches name, or 0 where it has none. */
function portsOf(entries: string[], name: string): number[] {
  return entries.flatMap((entry) => {
    const [host = "", port = 0] = entry.split(":");
    return host === name || (host.startsWith("*") && name.endsWith(host.slice(1))) ? [Number(port)] : [];
  });
}

/** The gateway remembers a denial after its host is allowed. This leaves those out, and repeats. */
export function standingDenials({ denied, allow, deny }: Egress): Denied[] {
  const standing = new Map<string, Denied>();
  for (const { name, port = lookUp, reason } of denied) {
    const entry = port === lookUp || webPorts.includes(port) ? name : `${name}:${port}`;
    const barred = portsOf(deny, name).some((listed) => !listed || listed === port);
    const allowed = portsOf(allow, name).some(
      (listed) => port === lookUp || listed === port || (!listed && webPorts.includes(port)),
    );
    const unlisted = !barred && reason.includes("allowlist");
    if ((unlisted && allowed) || standing.has(entry)) continue;
    standing.set(entry, {
      entry,
      reason: barred ? "the host is on the deny list" : reason,
      grantable: unlisted && plainHost.test(name),
    });
  }
  // In the gateway's order, hosts that are tried again and again would keep swapping places.
  return [...standing.values()].sort((a, b) => a.entry.localeCompare(b.entry));
}
