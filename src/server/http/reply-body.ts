import { type ReplyBody, replyBody } from '../../format/api/documents.ts';
import { isObject, type Json, objectFrom } from '../../format/json.ts';
import { LIMITS } from '../../format/limits.ts';
import type { Call } from '../site.ts';
import { refuse } from './refusal.ts';
import { bytesOf, jsonOf, shaped, textOf } from './request-body.ts';

const EXAMPLE = '{"values": {"name": "value"}} or {"cancel": true}';

interface Sent {
  readonly body: ReplyBody;
  /** Whether it came as a form, or as JSON with no `values` around it. */
  readonly as: 'form' | 'bare' | 'reply';
}

/** A reply as JSON or as a form. With `bare`, JSON of any other shape is taken for the values themselves. */
export async function replyOf(call: Call, { bare = false } = {}): Promise<Sent> {
  const text = textOf(await bytesOf(call, LIMITS.requestBytes));
  // `curl -d` calls JSON a form.
  if (/x-www-form-urlencoded/i.test(call.req.header('content-type') ?? '') && /^[^{[\s][^=]*=/.test(text)) {
    return { body: formReply(text), as: 'form' };
  }
  const json = text.trim() === '' ? {} : jsonOf(text);
  if (bare && isObject(json) && Object.keys(json).some((key) => !Object.hasOwn(replyBody.entries, key))) {
    return { body: { values: json }, as: 'bare' };
  }
  const body = shaped(json, replyBody, EXAMPLE);
  // A body that was forgotten must not accept the defaults.
  if ((body.values === undefined) !== (body.cancel === true)) {
    refuse('INVALID_REQUEST', 'A reply has either `values` or `cancel`.', `Send a body such as ${EXAMPLE}.`);
  }
  return { body, as: 'reply' };
}

/** A form cannot leave a field out, so an empty one counts as left out. `spec/protocol.md` has the keys that the reply page adds. */
function formReply(text: string): ReplyBody {
  const form = new URLSearchParams(text);
  if (/^(true|on|yes|1)$/i.test(form.get('cancel') ?? '')) return { cancel: true };
  const [listed, typed] = [new Map<string, string[]>(), new Map<string, Json>()];
  for (const [key, value] of form) {
    if (value.trim() === '' || key === 'cancel' || key === 'digest' || key.startsWith('shown.')) continue;
    const name = /^values\[(.+?)\](?:\[\])?$/.exec(key)?.[1] ?? key.replace(/^(values|custom|empty)\./, '');
    const picked = Boolean(form.get(`values.${name}`));
    if (key.startsWith('empty.')) {
      if (!picked) typed.set(name, []);
    } else if (key.startsWith('custom.')) {
      if (!picked || value !== form.get(`shown.${name}`)) typed.set(name, value);
    } else if (listed.get(name)?.push(value) === undefined) listed.set(name, [value]);
  }
  const values = [...listed].map(([name, all]): [string, Json] => [
    name,
    all.length > 1 ? all : (all[0] as string).replaceAll('\r\n', '\n'),
  ]);
  return { values: objectFrom([...new Map([...values, ...typed])]), digest: form.get('digest') || undefined };
}
