import { isTemplate, scanTemplate } from '../../expression/template.ts';
import { textsIn } from '../reading/tree.ts';
import type { Lowering } from './lowering.ts';

/** No quoting makes a value safe in every shell construct, so values reach a command only through `env`. */
export function checkCommand(path: readonly string[], lowering: Lowering): void {
  const { source } = lowering;
  const [text = ''] = textsIn(source.tree(lowering.at(path)));
  for (const hole of isTemplate(text) ? scanTemplate(text) : []) {
    if (typeof hole === 'string') continue;
    const name =
      /(\w+)\W*$/
        .exec(hole.source)?.[1]
        ?.toUpperCase()
        .replace(/^(?=\d)/, 'VALUE_') ?? 'VALUE';
    source.report(
      source.within(lowering.at(path), { start: hole.start - 3, end: hole.start + hole.source.length + 2 }),
      {
        code: 'shell-injection',
        message: 'a value in the text of a command would be run as part of it',
        hint: `add \`${name}: \${{${hole.source}}}\` under \`env\`, and write "$${name}" here`,
      },
    );
  }
}
