import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { useTask } from "./load";
import { Failure, Modal } from "./parts";

interface FormProps {
  title: string;
  confirm: string;
  /** Set if it cannot be undone. */
  danger?: boolean;
  submit: (form: FormData) => Promise<unknown>;
  children: ComponentChildren;
}

interface AskingProps extends FormProps {
  label: string;
  /** What the button acts on, for screen readers. */
  subject?: string;
  quiet?: boolean;
}

/** A button that opens a form. */
export function Asking({ label, subject, quiet, ...form }: AskingProps): VNode {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <button class={quiet ? "quiet" : ""} aria-label={subject && `${label} ${subject}`} onClick={() => setAsking(true)}>
        {label}
      </button>
      {asking && <ModalForm {...form} dismiss={() => setAsking(false)} />}
    </>
  );
}

/** A form in a dialog, which goes once submit has succeeded. */
export function ModalForm({ title, confirm, danger, submit, dismiss, children }: FormProps & { dismiss: () => void }): VNode {
  const task = useTask();

  function send(event: Event): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    task.run(() => submit(form).then(dismiss));
  }

  return (
    <Modal title={title} dismiss={dismiss}>
      <form onSubmit={send}>
        {children}
        <Failure message={task.message} />
        <div class="row end">
          <button type="button" onClick={dismiss}>
            Cancel
          </button>
          <button class={danger ? "primary danger" : "primary"} aria-busy={task.busy}>
            {confirm}
          </button>
        </div>
      </form>
    </Modal>
  );
}
