import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { useTask } from "./load";
import { Failure, Modal } from "./parts";

interface AskingProps {
  label: string;
  /** What the button acts on, for screen readers. */
  subject?: string;
  quiet?: boolean;
  /** Set if it cannot be undone. */
  danger?: boolean;
  title: string;
  confirm: string;
  submit: (form: FormData) => Promise<unknown>;
  children: ComponentChildren;
}

/** A button that opens a form. */
export function Asking({ label, subject, quiet, danger, title, confirm, submit, children }: AskingProps): VNode {
  const [asking, setAsking] = useState(false);
  const task = useTask();

  function send(event: Event): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    task.run(() => submit(form).then(() => setAsking(false)));
  }

  return (
    <>
      <button class={quiet ? "quiet" : ""} aria-label={subject && `${label} ${subject}`} onClick={() => setAsking(true)}>
        {label}
      </button>
      {asking && (
        <Modal title={title} dismiss={() => setAsking(false)}>
          <form onSubmit={send}>
            {children}
            <Failure message={task.message} />
            <div class="row end">
              <button type="button" onClick={() => setAsking(false)}>
                Cancel
              </button>
              <button class={danger ? "primary danger" : "primary"} aria-busy={task.busy}>
                {confirm}
              </button>
            </div>
          </form>
        </Modal>
      )}
    </>
  );
}
