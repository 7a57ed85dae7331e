import { restart } from '../runs/operating.ts';

export const resume = restart('resume', 'Let a paused run go on, and follow it.');
