import * as v from 'valibot';
import { toText } from '../../expression/values.ts';
import type { SchemaObject } from '../../format/files/json-schema.ts';
import { count } from '../../format/files/keys.ts';
import { isObject, type Json, type JsonObject } from '../../format/json.ts';
import type { Message } from '../../format/models.ts';
import {
  type Answer,
  type Api,
  type Assembly,
  bearer,
  inputDetails,
  nonBlank,
  rawOf,
  systemWithSchema,
} from './api.ts';
import { type Dialect, narrowed } from './schema.ts';

// Chat completions, as Ollama, llama.cpp and others serve them.

/** Servers make a grammar of a schema, and many cannot make one of a pattern or a large bound. */
const SHAPE_ONLY: Dialect = { keeps: () => false };

const text = v.nullish(v.string(), '');
const said = v.object({
  content: text,
  refusal: text,
  reasoning_content: text,
  tool_calls: v.nullish(
    v.array(
      v.object({
        index: v.nullish(v.number()),
        id: text,
        function: v.nullish(v.object({ name: text, arguments: v.nullish(v.unknown(), '') }), {}),
      }),
    ),
    [],
  ),
});
const response = v.object({ choices: v.tuple([v.object({ message: said, finish_reason: text })]) });
const chunk = v.object({
  choices: v.nullish(v.array(v.object({ delta: v.nullish(said, {}), finish_reason: text })), []),
});
const billed = v.object({
  usage: v.object({
    prompt_tokens: count,
    prompt_tokens_details: inputDetails,
    completion_tokens: count,
  }),
});

export const compatible: Api = {
  path: 'chat/completions',
  headers: bearer,
  passingStatuses: [408, 409, 429],
  refusals: [
    ['usage', /stream_options/],
    ['reasoning', /reasoning_content/],
    ['schema', /response_format|schema|grammar|json mode/i],
    ['stream', /\bstream/i],
  ],

  request(turn, { maxTokens, without }) {
    const shape = (schema: SchemaObject): SchemaObject => narrowed(schema, SHAPE_ONLY) ?? schema;
    const tools = turn.tools.map(({ name, description, schema }) => ({
      type: 'function',
      function: { name, description, parameters: shape(schema) },
    }));
    // A server holds the model to `response_format` without showing it, and a model so held can call no tool.
    const system = systemWithSchema(turn);
    const held = tools.length === 0 && !without.has('schema') ? turn.schema : null;
    const stream = !without.has('stream');
    return {
      model: turn.model,
      messages: [
        ...(system ? [{ role: 'system', content: system }] : []),
        ...alternating(turn.messages).map((message) => messageOf(message, !without.has('reasoning'))),
      ],
      tools: tools.length > 0 ? tools : undefined,
      response_format: held ? { type: 'json_schema', json_schema: { name: 'answer', schema: shape(held) } } : undefined,
      max_tokens: maxTokens,
      stream,
      stream_options: stream && !without.has('usage') ? { include_usage: true } : undefined,
    };
  },

  assembly: () => new ChunkAssembly(),

  read(body) {
    const [{ message, finish_reason: reason }] = v.parse(response, body).choices;
    const { content, refusal, reasoning_content, tool_calls } = message;
    return {
      // Some servers leave a model's reasoning in its answer.
      text: content.replace(/^\s*<think>.*?<\/think>\s*/s, ''),
      toolCalls: tool_calls.map(({ id, function: { name, arguments: input } }) => ({ id, name, input: input as Json })),
      raw: reasoning_content && tool_calls.length > 0 ? { compatible: reasoning_content } : undefined,
      stop: refusal ? { kind: 'refused', reason: refusal } : stopOf(reason),
    };
  },

  tokens(body) {
    const { usage } = v.parse(billed, body);
    // No prompt has no tokens: that is how a server says that it does not count.
    if (usage.prompt_tokens === 0) return undefined;
    return { input: usage.prompt_tokens, ...usage.prompt_tokens_details, output: usage.completion_tokens };
  },
};

/** Many models' chat templates refuse two user messages in a row. */
function alternating(messages: readonly Message[]): Message[] {
  const merged: Message[] = [];
  for (const message of messages) {
    const follows = message.role === 'user' && merged.at(-1)?.role === 'user';
    merged.push(follows ? { role: 'user', text: `${merged.pop()?.text}\n\n${message.text}` } : message);
  }
  return merged;
}

function messageOf(message: Message, reasoning: boolean): object {
  if (message.role === 'user') return { role: 'user', content: nonBlank(message.text) };
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.id, content: nonBlank(message.text) };
  // A server parses earlier arguments too, and fails on those that the model got wrong.
  const calls = message.toolCalls.map(({ id, name, input }) => ({
    id,
    type: 'function',
    function: { name, arguments: JSON.stringify(isObject(input) ? input : {}) },
  }));
  return {
    role: 'assistant',
    content: message.text,
    tool_calls: calls.length > 0 ? calls : undefined,
    reasoning_content: reasoning ? rawOf(message, 'compatible') : undefined,
  };
}

/** Servers have many words for a good ending. */
function stopOf(reason: string): Answer['stop'] {
  if (reason === 'content_filter') return { kind: 'refused', reason };
  if (reason.endsWith('length')) return { kind: 'truncated', reason };
  return /error|abort|insufficient/.test(reason) ? { kind: 'other', reason } : undefined;
}

class ChunkAssembly implements Assembly {
  readonly #message = { content: '', refusal: '', reasoning_content: '' };
  readonly #calls: { index?: number | null; id: string; function: { name: string; arguments: string } }[] = [];
  #reason = '';
  #usage: Json | undefined;

  get finished(): boolean {
    return this.#reason !== '';
  }

  add(event: JsonObject): number {
    this.#usage = event.usage ?? this.#usage;
    const [choice] = v.parse(chunk, event).choices;
    if (choice === undefined) return 0;
    const { delta, finish_reason } = choice;
    this.#reason ||= finish_reason;
    let kept = 0;
    for (const key of ['content', 'refusal', 'reasoning_content'] as const) {
      this.#message[key] += delta[key];
      kept += delta[key].length;
    }
    for (const { index, id, function: piece } of delta.tool_calls) {
      // Some servers give every call the same index, or none.
      let call = this.#calls.findLast((each) => (id ? each.id === id : each.index === index));
      if (call === undefined || (!id && piece.name && call.function.name)) {
        call = { index, id, function: { name: '', arguments: '' } };
        kept += JSON.stringify(call).length;
        this.#calls.push(call);
      }
      const written = toText(piece.arguments as Json);
      call.function.name ||= piece.name;
      call.function.arguments += written;
      kept += piece.name.length + written.length;
    }
    return kept;
  }

  get body(): unknown {
    const message = { ...this.#message, tool_calls: this.#calls };
    return { choices: [{ message, finish_reason: this.#reason }], usage: this.#usage };
  }
}
