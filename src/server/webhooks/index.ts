import type { WebhookScheme } from '../../format/triggers.ts';
import { github } from './github.ts';
import type { Scheme } from './scheme.ts';
import { standard } from './standard.ts';

export const SCHEMES: Record<Exclude<WebhookScheme, 'token'>, Scheme> = { github, standard };
