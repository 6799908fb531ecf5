import type { VNode } from "preact";
import { call, request } from "./api";
import { useLoaded, useTask } from "./load";
import { Failure, textOf, When } from "./parts";

interface DesktopImage {
  sha256: string;
  bytes: number;
  imported_at: string;
}

const path = "/v1/images/desktop";

/** Sends the chosen file, which the browser streams from disk, or else the URL. */
function send(form: FormData): Promise<unknown> {
  const file = form.get("file");
  const sha256 = textOf(form, "sha256");
  if (file instanceof File && file.name) {
    return request("PUT", sha256 ? `${path}?sha256=${encodeURIComponent(sha256)}` : path, file);
  }
  return request("PUT", path, { url: textOf(form, "url"), sha256 });
}

/** The qcow2 file that the workspace's desktops boot from. */
export function DesktopImageSettings(): VNode {
  const image = useLoaded<{ desktop_image: DesktopImage | null }>(() => call("GET", "/v1/settings")).value?.desktop_image;
  const task = useTask();

  function submit(event: Event): void {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    task.run(() => send(new FormData(form)).then(() => form.reset()));
  }

  return (
    <form class="card" onSubmit={submit}>
      <h2>Desktop image</h2>
      <div class="setting">
        <div>
          <span>{image ? `Imported image ${image.sha256.slice(0, 12)}` : "The default image"}</span>
          {image && (
            <p class="note">
              {Math.ceil(image.bytes / 2 ** 20)} MiB, <When at={image.imported_at} />
            </p>
          )}
        </div>
        <div class="row end">
          {image && (
            <button type="button" onClick={() => task.run(() => request("DELETE", path))}>
              Delete and use the default
            </button>
          )}
        </div>
      </div>
      <Source name="file" label="qcow2 file" help="Start from the one that “rig image export desktop” writes." />
      <Source name="url" label="Or its URL" help="Every host can then fetch it." />
      <Source name="sha256" label="SHA-256" help="A URL needs it." />
      <div class="setting">
        <div>
          <Failure message={task.message} />
          <span class="muted" aria-live="polite">
            {task.busy && "This can take minutes. Keep the page open."}
          </span>
        </div>
        <div class="row end">
          <button aria-busy={task.busy}>Import</button>
        </div>
      </div>
    </form>
  );
}

function Source({ name, label, help }: { name: string; label: string; help: string }): VNode {
  return (
    <div class="setting">
      <div>
        <label for={`image-${name}`}>{label}</label>
        <p class="note">{help}</p>
      </div>
      {name === "file" ? (
        <input id="image-file" name={name} type="file" />
      ) : (
        <input id={`image-${name}`} name={name} spellcheck={false} />
      )}
    </div>
  );
}
