import type { Field } from '../../format/fields.ts';
import { LIMITS } from '../../format/limits.ts';

export interface Option {
  readonly key: string;
  readonly label?: string;
  readonly description?: string;
}

/** The fields with which decisions and approvals are answered. */
export function choiceFields(options: readonly Option[], fallback?: string): Field[] {
  const labelled = options.some(({ label, description }) => label !== undefined || description !== undefined);
  const schema = {
    type: 'string' as const,
    enum: options.map(({ key }) => key),
    ...(labelled && {
      oneOf: options.map(({ key, label, description }) => ({
        const: key,
        title: label ?? key,
        ...(description !== undefined && { description }),
      })),
    }),
    ...(fallback !== undefined && { default: fallback }),
  };
  return [
    { name: 'choice', schema, optional: false },
    { name: 'comment', schema: { type: 'string', maxLength: LIMITS.commentChars }, optional: true },
  ];
}
