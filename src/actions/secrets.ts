import type { Call, CallResult, SecretPart } from '../format/actions.ts';
import { SIGNING_BINDING } from '../format/local.ts';
import { err, ok, type Result } from '../format/result.ts';
import { sign } from '../format/signing.ts';
import { listNames } from '../format/text/wording.ts';
import { permanent } from './action.ts';

const DISTINCTIVE_CHARS = 8;

export interface Vault {
  readonly secrets: ReadonlyMap<string, string>;
  readonly signingSecret: string | undefined;
}

export function secretsIn({ withheld }: Pick<Call, 'withheld'>): SecretPart[] {
  return withheld.flatMap(({ parts }) => parts.filter((part) => typeof part !== 'string'));
}

/**
 * Those that are looked for in every result, as a server may echo what an earlier call sent it. A short secret is also
 * an ordinary word, so it is looked for only in the results of the calls that carry it.
 */
export function distinctiveSecrets({ secrets }: Pick<Vault, 'secrets'>): string[] {
  return [...secrets.values()].filter((secret) => secret.length >= DISTINCTIVE_CHARS);
}

/** The value of each, or the failure of a call that lacks one. */
export function resolveSecrets(
  carried: readonly SecretPart[],
  { secrets, signingSecret }: Vault,
): Result<Map<SecretPart, string>, CallResult> {
  const values = new Map<SecretPart, string>();
  const unset = new Set<string>();
  for (const part of carried) {
    const value =
      'secret' in part
        ? secrets.get(part.secret)
        : signingSecret && `${part.origin}/callbacks/${sign(signingSecret, 'callback', part.callback)}`;
    if (value === undefined) unset.add('secret' in part ? part.secret : SIGNING_BINDING);
    else values.set(part, value);
  }
  if (unset.size === 0) return ok(values);
  return err(
    permanent(
      'SECRET_MISSING',
      `The call was not made, as no value is set for the secret ${listNames([...unset])}.`,
      'Set it in .dev.vars or the environment; on Cloudflare, with `wrangler secret put`.',
    ),
  );
}
