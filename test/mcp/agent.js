/** What somebody would put in who knows nothing but the schema. */
function fillIn({ properties, required = [] }) {
  const valueFor = (field) =>
    field.default ??
    field.examples?.[0] ??
    /For example: (.*)/.exec(field.description ?? '')?.[1] ??
    field.enum?.[0] ??
    field.oneOf?.[0].const ??
    'Acme';
  const wanted = Object.entries(properties).filter(([name, field]) => required.includes(name) || 'default' in field);
  return Object.fromEntries(wanted.map(([name, field]) => [name, valueFor(field)]));
}

export const acceptForm = ({ requestedSchema }) => ({ action: 'accept', content: fillIn(requestedSchema) });

/** Finds its tools in the list, and all else in their output. Gives the ended run and the values of each reply. */
export async function completeNewApp(mcp) {
  const tools = await mcp.tools();
  const start = tools.find(({ description }) => description.includes('new mobile app'));
  const replies = [];
  let { body: run } = await mcp.call(start.name);
  while (run.status === 'needs_input' && replies.length < 5) {
    const [{ id, schema }] = run.requests;
    const reply = tools.find(({ name }) => run.nextStep.includes(`tool \`${name}\``));
    replies.push(fillIn(schema));
    ({ body: run } = await mcp.call(reply.name, { requestId: id, values: replies.at(-1) }));
  }
  return { run, replies };
}

export const NEW_APP_OUTPUT = { package: 'com.example.notes', channel: 'beta' };
