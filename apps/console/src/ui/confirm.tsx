import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Params } from '../routes.js';
import { onSubmit } from './form.js';
import { Failure } from './states.js';

interface ConfirmProps {
  label: string;
  question: string;
  danger?: boolean;
  /** Gets the fields among the children. If it fails, the dialog stays open and says why. */
  act: (fields: Params) => Promise<void>;
  children: ComponentChildren;
}

/** A button that changes something, and asks first. */
export function Confirm(props: ConfirmProps): VNode {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <button class={props.danger ? 'danger' : undefined} onClick={() => setAsking(true)}>
        {props.label}…
      </button>
      {isAsking && <Dialog {...props} onClose={() => setAsking(false)} />}
    </>
  );
}

function Dialog({
  label,
  question,
  danger,
  act,
  children,
  onClose,
}: ConfirmProps & { onClose: () => void }): VNode {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  const [{ isBusy, error }, setState] = useState<{ isBusy?: true; error?: unknown }>({});
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();

  function submit(fields: Params): void {
    if (isBusy) return;
    setState({ isBusy: true });
    act(fields).then(close, (failure: unknown) => setState({ error: failure }));
  }

  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form onSubmit={onSubmit(submit)}>
        <h2 id={id}>{question}</h2>
        {children}
        {error !== undefined && <Failure error={error} />}
        <div class="actions">
          <button type="button" autofocus onClick={close}>
            Cancel
          </button>
          <button class={danger ? 'primary danger' : 'primary'} aria-disabled={isBusy}>
            {label}
          </button>
        </div>
      </form>
    </dialog>
  );
}
