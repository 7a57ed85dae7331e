import { readFileSync } from 'node:fs';

export default { run: () => readFileSync('notes.txt', 'utf8') };
