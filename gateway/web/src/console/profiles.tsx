// Saved sign-ins: their page, saving one from a browser, and choosing one to open with.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { nameOf, takesActions } from "../common/rig";
import { call, request, type Rig } from "./api";
import { Asking } from "./asking";
import { useLoaded, useTask } from "./load";
import { Empty, Failure, Pending, Table, textOf, When } from "./parts";
import { go } from "./router";

export const profilesPath = "/profiles";
const pollMS = 5000;

interface Profile {
  id: string;
  name: string;
  cookies: number;
  origins: number;
  note?: string;
  saved_by: string;
  saved_at: string;
}

const listProfiles = async (): Promise<Profile[]> => (await call<{ profiles: Profile[] }>("GET", "/v1/profiles")).profiles;
const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function ProfilesPage(): VNode {
  const { value: profiles, error } = useLoaded(listProfiles, pollMS);

  async function upload(form: FormData): Promise<void> {
    const query = new URLSearchParams({ name: textOf(form, "name"), replace: String(form.has("replace")) });
    await request("POST", `/v1/profiles?${query}`, form.get("file"));
  }

  return (
    <div class="page narrow">
      <div class="heading row">
        <h1 class="grow">Profiles</h1>
        <Asking label="Import" title="Import a profile" confirm="Import profile" submit={upload}>
          <label class="field">
            Playwright’s storageState
            <input name="file" type="file" required />
          </label>
          <Naming />
        </Asking>
      </div>
      <div class="card">
        {!profiles ? (
          <Pending error={error} />
        ) : profiles.length === 0 ? (
          <Empty icon="copy" title="No profiles">
            <p>Sign in to a site in a browser rig, and choose Save profile on its page.</p>
          </Empty>
        ) : (
          <Table kind="snapshots" label="Profiles" columns={{ Profile: "", Saved: "optional" }}>
            {profiles.map((profile) => (
              <Row key={profile.id} profile={profile} />
            ))}
          </Table>
        )}
      </div>
    </div>
  );
}

function Row({ profile }: { profile: Profile }): VNode {
  const exporting = useTask();
  const path = `/v1/profiles/${profile.id}`;

  async function download(): Promise<void> {
    const href = URL.createObjectURL(await (await request("GET", `${path}/state`)).blob());
    Object.assign(document.createElement("a"), { href, download: `${profile.name}.json` }).click();
    URL.revokeObjectURL(href);
  }

  return (
    <tr>
      <td>
        <div class="clip" title={profile.name}>
          <strong>{profile.name}</strong>
        </div>
        <div class="note">
          {counted(profile.cookies, "cookie")} · storage of {counted(profile.origins, "origin")}
        </div>
        {profile.note && <div class="note">{profile.note}</div>}
        <Failure message={exporting.message} />
      </td>
      <td class="optional muted clip">
        <When at={profile.saved_at} /> by {nameOf(profile.saved_by)}
      </td>
      <td class="buttons">
        <button aria-label={`Export ${profile.name}`} aria-busy={exporting.busy} onClick={() => exporting.run(download)}>
          Export
        </button>{" "}
        <Asking
          danger
          label="Delete"
          title="Delete this profile?"
          confirm="Delete profile"
          submit={() => request("DELETE", path)}
        >
          <p class="muted">No rig can be opened with {profile.name} again. Those that have it stay signed in.</p>
        </Asking>
      </td>
    </tr>
  );
}

function Naming(): VNode {
  return (
    <>
      <label class="field">
        Name
        <input name="name" autocomplete="off" maxLength={128} required />
        <small>Agents can open browsers with it, signed in to every site that it holds.</small>
      </label>
      <label class="row">
        <input type="checkbox" name="replace" />
        Replace the profile of that name
      </label>
    </>
  );
}

export function SaveProfile({ rig }: { rig: Rig }): VNode | null {
  if (rig.surface !== "browser" || !takesActions(rig.phase)) return null;

  async function save(form: FormData): Promise<void> {
    await call("POST", `/v1/rigs/${rig.id}/profiles`, { name: textOf(form, "name"), replace: form.has("replace") });
    go(profilesPath);
  }

  return (
    <Asking label="Save profile" title="Save this browser’s sign-ins" confirm="Save" submit={save}>
      <Naming />
    </Asking>
  );
}

/** A form's field "profile", if there are any to choose. */
export function ProfileField(): VNode | null {
  const { value: profiles = [] } = useLoaded(listProfiles);
  const [chosen, choose] = useState("");
  if (profiles.length === 0) return null;
  return (
    <label class="field">
      Profile
      <select name="profile" value={chosen} onChange={({ currentTarget }) => choose(currentTarget.value)}>
        <option value="">None</option>
        {profiles.map(({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}
