/** Takes over what was typed in a text area, which knows only `\n`. The mark and untouched lines' ends are kept. */
export function withLines(text: string, typed: string): string {
  const mark = text.startsWith('\uFEFF') ? '\uFEFF' : '';
  const [old, lines] = [text.slice(mark.length).split(/(?<=\n)/), typed.split(/(?<=\n)/)];
  const isSame = (at: number): boolean => old.at(at)?.replace('\r\n', '\n') === lines.at(at);
  const most = Math.min(old.length, lines.length);
  let [head, tail] = [0, 0];
  while (head < most && isSame(head)) head++;
  while (head + tail < most && isSame(-1 - tail)) tail++;
  const middle = lines.slice(head, lines.length - tail).join('');
  const ended = text.includes('\r\n') ? middle.replaceAll('\n', '\r\n') : middle;
  return mark + old.toSpliced(head, old.length - head - tail, ended).join('');
}
