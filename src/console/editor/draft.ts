import { createContext } from 'preact';
import { useContext, useEffect, useState } from 'preact/hooks';
import { CannotEdit } from '../../compiler/editing/edit.ts';
import { onChange } from '../data/live.ts';
import { type Base, readFile } from './files.ts';

const MOST_UNDOS = 200;
const NEW_PIPELINE = `holdpoint: 1
nodes:
  ask:
    type: follow-up
    prompt: What do you need?
    fields:
      answer: string
`;

const storageKey = (path: string): string => `draft ${path}`;

/** The text being edited, with its history. Unsaved text is kept for the tab, through a reload or a new sign-in. */
export class Draft {
  readonly path: string;
  base: Base;
  text: string;
  /** Why the last edit was not made. */
  refusal: string | undefined;
  /** Counts the changes that did not come from typing, which a field must give way to. */
  epoch = 0;
  readonly past: string[] = [];
  readonly future: string[] = [];
  #typingIn: string | undefined;
  readonly #render: () => void;

  constructor(path: string, found: Base, render: () => void) {
    const kept = JSON.parse(sessionStorage.getItem(storageKey(path)) ?? 'null') as Pick<Draft, 'base' | 'text'> | null;
    this.path = path;
    this.base = kept?.base ?? found;
    this.text = kept?.text ?? (found.hash === null ? NEW_PIPELINE : found.text);
    this.#render = render;
  }

  get isDirty(): boolean {
    return this.text !== this.base.text;
  }

  /**
   * Keystrokes in one `field` are one edit, made again each time from the text before the first. So a key that is
   * emptied and filled again keeps its place and its comment.
   */
  edit(change: (text: string) => string, field?: string): boolean {
    const continues = field !== undefined && field === this.#typingIn;
    try {
      const text = change(continues ? (this.past.at(-1) as string) : this.text);
      if (text !== this.text) {
        if (!continues && this.past.push(this.text) > MOST_UNDOS) this.past.shift();
        [this.text, this.#typingIn, this.future.length] = [text, field, 0];
      }
      this.refusal = undefined;
    } catch (error) {
      if (!(error instanceof CannotEdit)) throw error;
      this.refusal = error.message;
    }
    this.#changed();
    return this.refusal === undefined;
  }

  endTyping(): void {
    this.#typingIn = undefined;
  }

  undo(): void {
    this.#travel(this.past, this.future);
  }

  redo(): void {
    this.#travel(this.future, this.past);
  }

  saved(base: Base): void {
    this.base = base;
    this.#changed();
  }

  /** Goes on from another version of the file. The history is dropped, since undoing would take back others' work. */
  rebase(base: Base, text: string): void {
    [this.base, this.text, this.#typingIn, this.past.length, this.future.length] = [base, text, undefined, 0, 0];
    this.epoch++;
    this.#changed();
  }

  forget(): void {
    sessionStorage.removeItem(storageKey(this.path));
  }

  #travel(from: string[], to: string[]): void {
    if (from.length === 0) return;
    to.push(this.text);
    [this.text, this.#typingIn, this.refusal] = [from.pop() as string, undefined, undefined];
    this.epoch++;
    this.#changed();
  }

  #changed(): void {
    this.forget();
    try {
      if (this.isDirty)
        sessionStorage.setItem(storageKey(this.path), JSON.stringify({ base: this.base, text: this.text }));
    } catch {
      // The storage is full. The guard against leaving still holds.
    }
    this.#render();
  }
}

/** While there is nothing to lose, the draft follows the file. */
export function useNewDraft(path: string, found: Base): Draft {
  const [, setRound] = useState(0);
  const [draft] = useState(() => new Draft(path, found, () => setRound((round) => round + 1)));
  useEffect(
    () =>
      onChange(async () => {
        const { base } = draft;
        const now = draft.isDirty ? undefined : await readFile(path).catch(() => undefined);
        if (now?.hash && now.hash !== base.hash && draft.base === base && !draft.isDirty) draft.rebase(now, now.text);
      }),
    [],
  );
  return draft;
}

export const DraftContext = createContext<Draft | undefined>(undefined);
export const useDraft = (): Draft => useContext(DraftContext) as Draft;
