import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { STARTERS } from '../../compiler/editing/node-edits.ts';
import { shapeOf } from '../../compiler/editing/outline.ts';
import type { NodeType } from '../../format/nodes/index.ts';

export function Modal(props: { label: string; onClose: () => void; children: ComponentChildren }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing gives the focus back, which removing does not.
    return () => element?.close();
  }, []);
  return (
    <dialog class="editor-dialog" aria-label={props.label} ref={dialog} onCancel={props.onClose}>
      {props.children}
    </dialog>
  );
}

interface TypesProps {
  readonly after?: string;
  readonly onPick: (type: NodeType) => void;
  readonly onCancel: () => void;
}

export function NodeTypes({ after, onPick, onCancel }: TypesProps): VNode {
  const move = (event: KeyboardEvent): void => {
    const button = event.currentTarget as Element;
    const to = { ArrowDown: button.nextElementSibling, ArrowUp: button.previousElementSibling }[event.key];
    if (to instanceof HTMLElement) to.focus();
  };
  return (
    <div class="editor-types">
      <h2>{after ? `Add a node after ${after}` : 'Add a node'}</h2>
      {(Object.keys(STARTERS) as NodeType[]).map((type) => (
        <button type="button" class="quiet" key={type} onClick={() => onPick(type)} onKeyDown={move}>
          <strong>{type}</strong> <span>{shapeOf({ type })?.entries.type.pipe[1].description}</span>
        </button>
      ))}
      <button type="button" onClick={onCancel} onKeyDown={move}>
        Cancel
      </button>
    </div>
  );
}
