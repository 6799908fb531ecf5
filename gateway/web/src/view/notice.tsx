import type { VNode } from "preact";
import { Icon } from "../common/icon";
import type { Notice } from "./transfers";

// These buttons go once clicked, and the person's next keys are still for the rig.
const keepFocus = (event: MouseEvent): void => event.preventDefault();

/** A transfer's progress, question or files. */
export function NoticeCard({ notice, dismiss }: { notice: Notice; dismiss: () => void }): VNode {
  const { text, progress, files, choices = {} } = notice;
  return (
    <div class="toast notice row" role="status">
      <span>{text}</span>
      {progress !== undefined && <progress value={progress} aria-label={text} />}
      {files?.map(({ name, url }) => (
        <a
          key={url}
          class="button"
          href={url}
          download={name}
          target="_blank"
          rel="noreferrer"
          onDragStart={({ dataTransfer }) => {
            // The address is a credential, which no page that it is dropped on may get.
            dataTransfer?.clearData();
            dataTransfer?.setData("DownloadURL", `application/octet-stream:${name.replaceAll(":", "_")}:${url}`);
          }}
        >
          {name}
        </a>
      ))}
      {Object.entries(choices).map(([label, choose]) => (
        <button key={label} onMouseDown={keepFocus} onClick={choose}>
          {label}
        </button>
      ))}
      {progress === undefined && (
        <button aria-label="Dismiss" onMouseDown={keepFocus} onClick={dismiss}>
          <Icon name="close" size={14} />
        </button>
      )}
    </div>
  );
}
