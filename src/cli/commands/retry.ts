import { restart } from '../runs/operating.ts';

export const retry = restart('retry', 'Take a failed run on from the node that failed, and follow it.');
