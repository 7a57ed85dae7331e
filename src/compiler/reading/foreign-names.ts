/** What other languages call JSON Schema's types. */
export const FOREIGN_TYPES: { readonly [name: string]: string } = {
  str: 'string',
  text: 'string',
  int: 'integer',
  float: 'number',
  double: 'number',
  decimal: 'number',
  bool: 'boolean',
  list: 'array',
  map: 'object',
  dict: 'object',
};

/** What other workflow formats call this one's keys. */
export const FOREIGN_KEYS: { readonly [name: string]: readonly string[] } = {
  steps: ['nodes'],
  jobs: ['nodes'],
  on: ['triggers'],
  if: ['when'],
  condition: ['when'],
  params: ['with', 'input'],
  args: ['with'],
  input: ['with'],
  inputs: ['with'],
};
