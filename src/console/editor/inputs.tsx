import { X } from 'lucide';
import type { ComponentChildren, VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import { stringify } from 'yaml';
import { setAt } from '../../compiler/editing/edit.ts';
import { readYaml } from '../../compiler/editing/yaml-text.ts';
import type { Json, Path } from '../../format/json.ts';
import { textOf } from '../forms/draft.ts';
import { IconButton } from '../parts/icon.tsx';
import { useDraft } from './draft.ts';

/** How a value is shown for typing, and read back. `read` gives an Error for text that is not a value yet. */
interface Codec {
  show(value: Json): string;
  read(text: string): Json | undefined | Error;
}

export const TEXT: Codec = {
  show: textOf,
  read: (text) => text,
};
export const YAML: Codec = {
  show: (value) => stringify(value, { lineWidth: 0, aliasDuplicateObjects: false }).replace(/\n$/, ''),
  read: (text) =>
    (readYaml(`${text}\n`) ?? { data: new Error('This is not valid YAML yet, so it is not in the draft.') }).data,
};
export const LINES: Codec = {
  show: (value) => [value].flat().map(TEXT.show).join('\n'),
  read: (text) => text.split('\n').flatMap((line) => line.trim() || []),
};

interface ValueProps {
  readonly label: string;
  readonly path: Path;
  readonly value: Json | undefined;
  readonly codec: Codec;
  readonly placeholder?: string;
  readonly isCode?: boolean;
  readonly write?: (text: string, value: Json | undefined) => string;
}

/** Edits the draft at every keystroke. Emptied, it removes its key. */
export function ValueInput({ label, path, value, codec, placeholder, isCode, write }: ValueProps): VNode {
  const [draft, id] = [useDraft(), useId()];
  const [last, setTyped] = useState<{ text: string; epoch: number; fault?: string }>();
  const typed = last?.epoch === draft.epoch ? last : undefined;
  const shown = typed?.text ?? (value === undefined ? '' : codec.show(value));
  const type = (text: string): void => {
    const read = text.trim() === '' ? undefined : codec.read(text);
    setTyped({ text, epoch: draft.epoch, fault: read instanceof Error ? read.message : undefined });
    if (!(read instanceof Error)) draft.edit((before) => (write ? write(before, read) : setAt(before, path, read)), id);
  };
  return (
    <>
      <textarea
        class={isCode ? 'editor-value mono' : 'editor-value'}
        aria-label={label}
        aria-invalid={typed?.fault !== undefined}
        placeholder={placeholder}
        spellcheck={!isCode}
        rows={shown.split('\n').length}
        value={shown}
        onInput={(event) => type(event.currentTarget.value)}
        onBlur={() => {
          draft.endTyping();
          if (!typed?.fault) setTyped(undefined);
        }}
      />
      {typed?.fault && <p class="bad">{typed.fault}</p>}
    </>
  );
}

/** A name takes effect when it is finished, since other things hang on it. */
export function NameInput(props: { label: string; name: string; onRename: (name: string) => void }): VNode {
  const [typed, setTyped] = useState<string>();
  return (
    <input
      class="mono"
      aria-label={props.label}
      spellcheck={false}
      value={typed ?? props.name}
      onInput={(event) => setTyped(event.currentTarget.value)}
      onChange={(event) => {
        const name = event.currentTarget.value.trim();
        if (name !== '' && name !== props.name) props.onRename(name);
        setTyped(undefined);
      }}
    />
  );
}

interface ChoiceProps {
  readonly label: string;
  readonly value?: string;
  readonly options: readonly string[];
  /** The label of choosing nothing, where that is allowed. */
  readonly none?: string;
  readonly onPick: (value: string | undefined) => void;
}

export function Choice({ label, value = '', options, none, onPick }: ChoiceProps): VNode {
  const isListed = options.includes(value) || (value === '' && none !== undefined);
  return (
    <select aria-label={label} value={value} onChange={(event) => onPick(event.currentTarget.value || undefined)}>
      {none !== undefined && <option value="">{none}</option>}
      {!isListed && <option value={value}>{value && `${value} (unknown)`}</option>}
      {options.map((option) => (
        <option key={option}>{option}</option>
      ))}
    </select>
  );
}

export function RemoveButton({ what, onClick }: { what: string; onClick: () => void }): VNode {
  return <IconButton icon={X} label={`Remove ${what}`} title="Remove" onClick={onClick} />;
}

export function Line({ name, about, children }: { name: string; about?: string; children: ComponentChildren }): VNode {
  return (
    <div class="editor-line">
      <span class="soft" title={about}>
        {name}
      </span>
      <div class="editor-controls">{children}</div>
    </div>
  );
}
