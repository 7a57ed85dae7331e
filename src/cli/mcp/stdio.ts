import { createInterface } from 'node:readline';
import { PassThrough, Writable } from 'node:stream';
import { parseJson } from '../../format/parse-json.ts';

/** Gives the protocol the only way to standard output. Whatever else is printed goes to standard error. */
export function takeStdout(): Writable {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  return new Writable({ write: (chunk, _encoding, done) => void write(chunk, done) });
}

/** The SDK's own parsing would round an integer that a double cannot hold. */
export function exactStdin(): PassThrough {
  const messages = new PassThrough();
  createInterface({ input: process.stdin })
    .on('line', (line) => {
      const parsed = parseJson(line);
      messages.write(`${parsed.ok ? JSON.stringify(parsed.value) : line}\n`);
    })
    .on('close', () => messages.end());
  return messages;
}
