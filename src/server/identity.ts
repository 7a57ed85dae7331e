import { CALL_HEADER } from '../format/actions.ts';
import { hashToken } from '../format/hash.ts';
import { AS_HEADER } from '../format/local.ts';
import { type Caller, DEV } from '../format/settings.ts';
import { clip, sentence, suggest } from '../format/wording.ts';
import type { Deployment } from '../runtime/deployment.ts';
import { refuse } from './refusal.ts';

const LOOPBACK_HOSTS = ['127.0.0.1', 'localhost', '[::1]'];
const TOKEN_HINT =
  'Send `Authorization: Bearer <token>`; the CLI reads HOLDPOINT_TOKEN. `holdpoint token NAME` makes one.';

/** Says who is calling. */
export class Identity {
  /** Whether callers on this machine need no token. */
  readonly trustsLoopback: boolean;
  readonly #byName: ReadonlyMap<string, Caller>;
  readonly #byToken = new Map<string, Caller>();

  constructor({ settings, local, principals }: Deployment) {
    this.trustsLoopback = local !== undefined && local.mode !== 'serve';
    this.#byName = principals;
    for (const [name, { tokens = [] }] of Object.entries(settings.principals ?? {})) {
      for (const hash of tokens) this.#byToken.set(hash, this.#byName.get(name) as Caller);
    }
  }

  callerOf(request: Request): Caller {
    const { headers } = request;
    const name = headers.get(AS_HEADER);
    if (!this.trustsLoopback) {
      if (name !== null) {
        refuse(
          'UNAUTHENTICATED',
          'Only `holdpoint dev` lets a caller choose who they are.',
          "Leave out --as and Holdpoint-As, and send that principal's token.",
        );
      }
      return this.bearerOf(request);
    }
    refuseOutsiders(request);
    if (name === null && headers.has('authorization')) return this.bearerOf(request);
    return (
      this.#byName.get(name ?? DEV) ??
      refuse(
        'UNAUTHENTICATED',
        `There is no principal \`${clip(name ?? '', 100)}\`.`,
        sentence(suggest(name ?? '', [...this.#byName.keys()])),
      )
    );
  }

  /** Only hashes are compared, so the time that a lookup takes says nothing about a token. */
  holderOf(token: string): Caller | undefined {
    return this.#byToken.get(hashToken(token));
  }

  bearerOf({ headers }: Request): Caller {
    const token = /^Bearer +(\S+)$/i.exec(headers.get('authorization') ?? '')?.[1];
    if (token === undefined) return refuse('UNAUTHENTICATED', 'The request has no bearer token.', TOKEN_HINT);
    return this.holderOf(token) ?? refuse('UNAUTHENTICATED', 'The token is not that of any principal.', TOKEN_HINT);
  }
}

/** A web page, a rebound DNS name and a run's own action can all reach loopback, and none of them is the user. */
function refuseOutsiders({ url, headers }: Request): void {
  const { hostname, origin } = new URL(url);
  const hint =
    'The local server takes calls from this machine only. Use `holdpoint serve` and tokens for anything else.';
  if (!LOOPBACK_HOSTS.includes(hostname)) refuse('FORBIDDEN', 'The Host of the request is not this machine.', hint);
  if ((headers.get('origin') ?? origin) !== origin) {
    refuse('FORBIDDEN', 'The request comes from a page of another origin.', hint);
  }
  if (headers.has(CALL_HEADER)) refuse('FORBIDDEN', "A run's action may not call the local server.", hint);
}
