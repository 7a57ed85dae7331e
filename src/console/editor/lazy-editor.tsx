import type { VNode } from 'preact';
import { useQuery } from '../data/use-query.ts';
import { Await } from '../parts/problem.tsx';
import { Screen } from '../parts/screen.tsx';

/** The editor brings a YAML parser, which no other screen should wait for. */
export function LazyEditor(): VNode {
  const loaded = useQuery(() => import('./editor-screen.tsx'), [], { live: false });
  if (loaded.data) return <loaded.data.EditorScreen />;
  return (
    <Screen title="Editor">
      <Await loaded={loaded}>{() => null}</Await>
    </Screen>
  );
}
