import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, request, type Rig } from "./api";
import { useLoaded, useTask } from "./load";
import { Failure, Modal, Pending, textOf, When } from "./parts";

interface Port {
  guest_port: number;
  listening: boolean;
  process: string;
  host_port: number | null;
  lan_port: number | null;
  domain: string | null;
}

interface Preview {
  id: string;
  port: number;
  url?: string;
  by: string;
  expires_at: string;
}

const pollMS = 4000;
const lifetimes = [
  ["10 minutes", 600],
  ["1 hour", 3600],
  ["1 day", 86_400],
] as const;

async function load(path: string): Promise<{ ports: Port[]; previews: Preview[] }> {
  const [{ ports }, { previews }] = await Promise.all([
    call<{ ports: Port[] }>("GET", `${path}/ports`),
    call<{ previews: Preview[] }>("GET", `${path}/previews`),
  ]);
  // A link stays in sight after its server has stopped, so that it can be revoked.
  for (const { port } of previews) {
    if (ports.some(({ guest_port }) => guest_port === port)) continue;
    ports.push({ guest_port: port, listening: false, process: "", host_port: null, lan_port: null, domain: null });
  }
  return { ports, previews };
}

export function Ports({ rig }: { rig: Rig }): VNode {
  const path = `/v1/rigs/${rig.id}`;
  const { value, error } = useLoaded(() => load(path), pollMS);
  const [chosen, setChosen] = useState<number>();
  const previewsOf = ({ guest_port }: Port): Preview[] => value?.previews.filter(({ port }) => port === guest_port) ?? [];
  const port = value?.ports.find(({ guest_port }) => guest_port === chosen);
  const dismiss = (): void => setChosen(undefined);
  if (value && chosen && !port) dismiss();
  return (
    <section class="card ports" aria-labelledby="ports">
      <h2 id="ports">Ports</h2>
      <div class="scroll">
        {!value && <Pending error={error} />}
        {value?.ports.length === 0 && <p class="blank">Nothing is listening.</p>}
        <ul>
          {value?.ports.map((each) => (
            <PortRow
              key={each.guest_port}
              port={each}
              links={previewsOf(each).length}
              choose={() => setChosen(each.guest_port)}
            />
          ))}
        </ul>
      </div>
      {port && (
        <Modal title={`Port ${port.guest_port}`} dismiss={dismiss}>
          <Settings path={path} port={port} />
          <Previews path={path} port={port.guest_port} previews={previewsOf(port)} />
          <div class="row end">
            <button onClick={dismiss}>Done</button>
          </div>
        </Modal>
      )}
    </section>
  );
}

function PortRow({ port, links, choose }: { port: Port; links: number; choose: () => void }): VNode {
  const facts = [port.domain, port.lan_port && `LAN port ${port.lan_port}`, links && (links > 1 ? `${links} links` : "1 link")];
  return (
    <li class="row">
      <div class="grow">
        <div class="row">
          <strong>{port.guest_port}</strong>
          <span class="muted clip grow">{port.listening ? port.process : "not listening"}</span>
          {port.host_port && (
            <a href={`http://localhost:${port.host_port}/`} target="_blank" rel="noreferrer">
              localhost:{port.host_port}
            </a>
          )}
        </div>
        <p class="note">{facts.filter(Boolean).join(" · ")}</p>
      </div>
      <button aria-label={`Share port ${port.guest_port}`} onClick={choose}>
        Share
      </button>
    </li>
  );
}

function Settings({ path, port }: { path: string; port: Port }): VNode {
  const task = useTask();
  const address = `${path}/ports/${port.guest_port}`;

  function name(event: Event): void {
    event.preventDefault();
    const domain = textOf(new FormData(event.currentTarget as HTMLFormElement), "domain");
    task.run(() => call("PUT", address, { domain }));
  }

  return (
    <>
      <form class="field" onSubmit={name}>
        <label for="domain">Dev domain</label>
        <div class="row">
          <input
            id="domain"
            class="grow"
            name="domain"
            defaultValue={port.domain ?? ""}
            placeholder="app.test"
            spellcheck={false}
          />
          <button>Save</button>
        </div>
        <small>The conversation’s browser rigs reach the port by this name.</small>
      </form>
      {port.host_port && (
        <div class="row">
          <span class="grow">{port.lan_port ? `Open to the local network on port ${port.lan_port}` : "Local network"}</span>
          <button onClick={() => task.run(() => call("PUT", address, { lan: !port.lan_port }))}>
            {port.lan_port ? "Stop sharing" : "Share with anyone on it"}
          </button>
        </div>
      )}
      <Failure message={task.message} />
    </>
  );
}

function Previews({ path, port, previews }: { path: string; port: number; previews: Preview[] }): VNode {
  const task = useTask();

  function create(event: Event): void {
    event.preventDefault();
    const ttl_s = Number(textOf(new FormData(event.currentTarget as HTMLFormElement), "ttl"));
    task.run(() => call("POST", `${path}/links`, { lane: "preview", port, ttl_s }));
  }

  return (
    <>
      <form class="field" onSubmit={create}>
        <label for="ttl">Preview link</label>
        <div class="row">
          <select id="ttl" class="grow" name="ttl">
            {lifetimes.map(([label, seconds]) => (
              <option key={seconds} value={seconds}>
                Works for {label}
              </option>
            ))}
          </select>
          <button aria-busy={task.busy}>Make link</button>
        </div>
        <small>Anyone who has the link can use this port.</small>
      </form>
      {previews.map(({ id, url, by, expires_at }) => (
        <div key={id} class="field">
          <div class="row">
            {url ? (
              <input
                class="grow"
                aria-label="Preview address"
                readOnly
                value={url}
                onFocus={(event) => event.currentTarget.select()}
              />
            ) : (
              <span class="grow clip">Made by {by}</span>
            )}
            {url && (
              <a class="button" href={url} target="_blank" rel="noreferrer">
                Open
              </a>
            )}
            <button onClick={() => task.run(() => request("DELETE", `${path}/previews/${id}`))}>Revoke</button>
          </div>
          <small>
            Ends <When at={expires_at} />
          </small>
        </div>
      ))}
      <Failure message={task.message} />
    </>
  );
}
