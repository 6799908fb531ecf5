// The operator's page. It stands apart, since the operator belongs to no workspace.
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { messageOf, requestAs } from "./api";
import { Asking } from "./asking";
import { useLoaded, useTask } from "./load";
import { Empty, Failure, Pending, Table, textOf, When } from "./parts";

export const hostsPath = "/hosts";
const pollMS = 2000;

interface Host {
  id: string;
  address: string;
  offers: { model: { kind: string; engine?: string }; backend: string }[];
  free_memory_mb: number;
  memory_mb: number;
  rigs: number;
  drain_by?: string;
  live: boolean;
  seen_at: string;
}

async function listHosts(token: string): Promise<Host[]> {
  return ((await (await requestAs(token, "GET", "/v1/hosts")).json()) as { hosts: Host[] }).hosts;
}

export function HostsApp(): VNode {
  // This token never expires, so it is kept in memory alone.
  const [token, setToken] = useState("");
  return (
    <>
      <header class="top row">
        <img src="/icon.svg" alt="" width={20} height={20} />
        <nav class="row grow" aria-label="Main">
          <a href="/">Rigs</a>
          <a href={hostsPath} aria-current="page">
            Hosts
          </a>
        </nav>
        {token && (
          <button class="quiet" onClick={() => setToken("")}>
            Lock
          </button>
        )}
      </header>
      <main>{token ? <HostList token={token} /> : <Unlock accept={setToken} />}</main>
    </>
  );
}

function Unlock({ accept }: { accept: (token: string) => void }): VNode {
  const task = useTask();
  const field = useRef<HTMLInputElement>(null);
  function submit(event: Event): void {
    event.preventDefault();
    const token = field.current?.value.trim() ?? "";
    task.run(() => listHosts(token).then(() => accept(token)));
  }
  return (
    <form class="gate" onSubmit={submit}>
      <h1>Hosts are the operator’s</h1>
      <p class="muted">
        Give the gateway’s operator token. Under <code>rig up</code> it is in <code>client.json</code>.
      </p>
      <div class="row">
        <input ref={field} type="password" aria-label="Operator token" autocomplete="off" pattern="[ -~]+" required />
        <button class="primary" aria-busy={task.busy}>
          Show hosts
        </button>
      </div>
      <Failure message={task.message} />
    </form>
  );
}

function HostList({ token }: { token: string }): VNode {
  const { value: hosts, error } = useLoaded(() => listHosts(token), pollMS);
  return (
    <div class="page narrow">
      <h1>Hosts</h1>
      {hosts && error !== undefined && <Failure message={`${messageOf(error)} What you see may be out of date.`} />}
      <div class="card">
        {!hosts ? (
          <Pending error={error} />
        ) : hosts.length === 0 ? (
          <Empty icon="power" title="No host is connected">
            <p>
              Make a token with <code>rig hosts token create</code>, and give it to <code>rig shim</code>.
            </p>
          </Empty>
        ) : (
          <Table
            kind="hosts"
            label="Hosts"
            columns={{ Host: "", Status: "", Rigs: "count", Memory: "optional", Offers: "optional offers" }}
          >
            {hosts.map((host) => (
              <Row key={host.id} host={host} token={token} />
            ))}
          </Table>
        )}
      </div>
    </div>
  );
}

function Row({ host, token }: { host: Host; token: string }): VNode {
  const gigabytes = (mb: number): string => (mb / 1024).toFixed(1);
  const [status, tone] = !host.live ? ["Gone", ""] : host.drain_by ? ["Draining", "warn"] : ["Ready", "good"];
  return (
    <tr>
      <td>
        <div class="clip" title={host.id}>
          <strong>{host.id}</strong>
        </div>
        <code class="note clip">{host.address}</code>
      </td>
      <td>
        <span class={`phase row ${tone}`}>
          <span class="dot" />
          {status}
        </span>
        {status !== "Ready" && (
          <div class="note">
            {host.live ? "Ends " : "Seen "}
            <When at={(host.live && host.drain_by) || host.seen_at} />
          </div>
        )}
      </td>
      <td>{host.rigs}</td>
      <td class="optional">
        <meter aria-label="Memory in use" max={host.memory_mb} value={host.memory_mb - host.free_memory_mb} />
        <div class="note">
          {gigabytes(host.free_memory_mb)} of {gigabytes(host.memory_mb)} GB free
        </div>
      </td>
      <td class="optional">
        {[...new Set(host.offers.map(({ backend }) => backend))].map((backend) => (
          <div key={backend} class="note">
            <strong>{backend}</strong>{" "}
            {host.offers
              .filter((offer) => offer.backend === backend)
              .map(({ model }) => model.engine || model.kind)
              .join(", ")}
          </div>
        ))}
      </td>
      <td class="buttons">{host.live && <DrainButton host={host} token={token} />}</td>
    </tr>
  );
}

function DrainButton({ host, token }: { host: Host; token: string }): VNode {
  const drain = (form: FormData): Promise<unknown> =>
    requestAs(token, "POST", `/v1/hosts/${encodeURIComponent(host.id)}/drain`, {
      timeout_s: 60 * Number(textOf(form, "minutes")),
    });
  return (
    <Asking danger quiet label="Drain" subject={host.id} title={`Drain ${host.id}?`} confirm="Drain host" submit={drain}>
      <p class="muted">
        It takes no new rigs, moves those that it can, and exits once the last has gone. This cannot be called off.
      </p>
      <label class="field">
        Minutes until the remaining rigs are closed
        <input name="minutes" type="number" min={1} defaultValue={60} required />
      </label>
    </Asking>
  );
}
