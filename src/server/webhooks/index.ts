import type { WebhookScheme } from '../../format/files/triggers.ts';
import { github } from './github.ts';
import { gitlab } from './gitlab.ts';
import { linear } from './linear.ts';
import type { Scheme } from './scheme.ts';
import { slack } from './slack.ts';
import { standard } from './standard.ts';
import { stripe } from './stripe.ts';

export const SCHEMES: Record<Exclude<WebhookScheme, 'token'>, Scheme> = {
  github,
  gitlab,
  slack,
  stripe,
  linear,
  standard,
};
