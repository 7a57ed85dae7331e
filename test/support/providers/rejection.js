export class Rejection extends Error {}

export function demand(condition, message, status = 400) {
  if (!condition) throw Object.assign(new Rejection(message), { status });
}

export function demandOnly(object, allowed, what) {
  for (const name of Object.keys(object)) demand(allowed.includes(name), `${what}: '${name}' is not permitted`);
}

export const demandToolName = (name) => demand(/^[\w-]{1,64}$/.test(name ?? ''), `Invalid tool name '${name}'`);

/** Every call has its result before anything else is said, and every result has its call. */
export function demandPairs(messages) {
  let open = [];
  for (const { role, id, toolCalls = [] } of messages) {
    if (role === 'tool') demand(open.includes(id), `No tool call found for the result ${id}`);
    else demand(open.length === 0, `No result found for the tool call ${open[0]}`);
    open = role === 'tool' ? open.filter((each) => each !== id) : toolCalls.map((call) => call.id);
  }
  demand(open.length === 0, `No result found for the tool call ${open[0]}`);
}

/** A schema and all those within it. */
export function schemasIn(schema) {
  const children = [Object.values(schema.properties ?? {}), schema.items ?? [], schema.anyOf ?? []].flat();
  return [schema, ...children.flatMap(schemasIn)];
}
