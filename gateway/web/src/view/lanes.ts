// The clipboard and file lanes, as docs/files.md describes them.
import type { Problem } from "../common/rig";

export interface Permission {
  to_rig: "allow" | "deny";
  from_rig: "ask" | "ten_minutes" | "always";
  from_rig_until?: string;
}

export interface Content {
  text?: string;
  image?: { media_type: string; base64: string };
  files?: string[];
}

export interface Dropped {
  files: { guest_path: string }[];
  delivery: "folder" | "drop_event" | "clipboard";
  note?: string;
}

export function base64Of(bytes: Uint8Array): string {
  let binary = "";
  for (let start = 0; start < bytes.length; start += 8192) binary += String.fromCharCode(...bytes.subarray(start, start + 8192));
  return btoa(binary);
}

/** Calls by one files link. A failure's message is for the person. */
export class Lanes {
  constructor(private readonly link: string) {}

  permission(change?: Partial<Permission>): Promise<Permission> {
    return request(change ? "PATCH" : "GET", this.#url("clipboard", "/permission"), JSON.stringify(change));
  }

  read(selection: "clipboard" | "xdnd"): Promise<Content> {
    return request("GET", `${this.#url("clipboard")}&selection=${selection}`);
  }

  write(content: Content): Promise<void> {
    return request("POST", this.#url("clipboard"), JSON.stringify(content));
  }

  drop(form: FormData, prepare: (upload: XMLHttpRequest) => void): Promise<Dropped> {
    return request("POST", this.#url("files"), form, prepare);
  }

  downloads(): Promise<{ files: { path: string }[]; in_progress: number }> {
    return request("GET", this.#url("files"));
  }

  fileURL(path: string): string {
    return `${this.#url("files")}&p=${base64Of(new TextEncoder().encode(path)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
  }

  #url(lane: string, rest = ""): string {
    const url = new URL(this.link, document.baseURI);
    url.pathname = url.pathname.replace(/\/rig\/files\/([^/]+)$/, `/rig/${lane}/$1${rest}`);
    return url.href;
  }
}

// Unlike fetch, this reports an upload's progress.
function request<T>(
  method: string,
  url: string,
  body?: string | FormData,
  prepare?: (upload: XMLHttpRequest) => void,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open(method, url);
    call.responseType = "json";
    call.onabort = () => reject(new Error("the transfer was cancelled"));
    call.onerror = () => reject(new Error("the gateway is not answering"));
    call.onload = () => {
      if (call.status < 400) resolve(call.response as T);
      else reject(new Error((call.response as Problem | null)?.detail ?? `the gateway answered ${call.status}`));
    };
    prepare?.(call);
    call.send(body);
  });
}
