// Runs the fuzzers for longer than `npm test` does.
import { spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: 'string', default: String(randomInt(2 ** 30)) },
    seconds: { type: 'string', default: '60' },
  },
});
if (![values.seed, values.seconds].every((text) => /^\d{1,10}$/.test(text))) {
  console.error('Usage: npm run fuzz -- [expressions] [compiler] [api] [--seed NUMBER] [--seconds NUMBER]');
  process.exit(2);
}

console.log(`Seed ${values.seed}, ${values.seconds} s for each fuzzer`);
const files = (positionals.length > 0 ? positionals : ['expressions', 'compiler', 'api']).map(
  (name) => `test/fuzz/${name}`,
);
const { status } = spawnSync(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', ...files], {
  env: { ...process.env, FUZZ_SEED: values.seed, FUZZ_SECONDS: values.seconds },
  stdio: 'inherit',
});
process.exit(status ?? 1);
