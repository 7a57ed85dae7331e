import type { Isolation } from '../../format/sandbox.ts';
import { bubblewrap } from './bubblewrap.ts';
import { docker } from './docker.ts';
import type { Isolator } from './isolation.ts';
import { none } from './none.ts';

export const ISOLATORS: Readonly<Record<Isolation, Isolator>> = { bubblewrap, docker, none };
