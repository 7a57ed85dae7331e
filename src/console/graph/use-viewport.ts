import type { RefObject } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Point, Size } from '../../compiler/views/geometry.ts';

export const MARGIN = 24;
/** Below `readable` the words are too small, so a larger picture is panned unless its reader zooms out. */
const SCALES = { least: 0.05, readable: 0.8, natural: 0.93, most: 2 };

export interface Viewport {
  /** Scrolls, which gives panning by wheel, touch and keyboard. */
  readonly frame: RefObject<HTMLElement | null>;
  readonly svg: RefObject<SVGSVGElement | null>;
  readonly scale: number;
  /** Changes with the frame's size, and on a return to the first scale. */
  readonly extent: string;
  /** The point of the picture under a point of the window. */
  pointAt(client: Point): Point;
  zoom(factor: number, around?: Point): void;
  /** Shows the whole picture or, if that is shown, goes back to a readable size. */
  fit(): void;
  /** Brings a box to the middle, unless it can be seen. */
  reveal(box: Point & Size): void;
}

export function useViewport(picture: Size): Viewport {
  const frame = useRef<HTMLElement>(null);
  const svg = useRef<SVGSVGElement>(null);
  const [room, setRoom] = useState<Size>({ width: 0, height: 0 });
  const [chosen, choose] = useState<number | 'whole'>();
  useLayoutEffect(() => {
    const element = frame.current as HTMLElement;
    // With its scroll bars, which would otherwise come and go with the scale that they change.
    const measure = (): void => setRoom({ width: element.offsetWidth, height: element.offsetHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element, { box: 'border-box' });
    measure();
    return () => observer.disconnect();
  }, []);
  const fitting = (side: keyof Size): number => (room[side] - 12) / (picture[side] + 2 * MARGIN);
  const whole = Math.max(0.01, Math.min(SCALES.natural, fitting('width'), fitting('height')));
  const scale = chosen === 'whole' ? whole : (chosen ?? Math.max(SCALES.readable, whole));

  const corner = (): DOMRect => (svg.current as SVGSVGElement).getBoundingClientRect();
  const pointAt = ({ x, y }: Point): Point => ({
    x: (x - corner().x) / scale - MARGIN,
    y: (y - corner().y) / scale - MARGIN,
  });
  const clientOf = ({ x, y }: Point): Point => ({
    x: corner().x + (x + MARGIN) * scale,
    y: corner().y + (y + MARGIN) * scale,
  });
  const middle = (): Point => {
    const element = frame.current as HTMLElement;
    const { x, y } = element.getBoundingClientRect();
    return { x: x + element.clientWidth / 2, y: y + element.clientHeight / 2 };
  };
  const bring = (point: Point, to: Point): void =>
    frame.current?.scrollBy(clientOf(point).x - to.x, clientOf(point).y - to.y);

  const anchor = useRef<[point: Point, client: Point] | undefined>(undefined);
  useLayoutEffect(() => {
    if (anchor.current) bring(...anchor.current);
    anchor.current = undefined;
  });

  return {
    frame,
    svg,
    scale,
    extent: `${room.width} ${room.height} ${chosen === undefined}`,
    pointAt,
    zoom(factor, around = middle()) {
      const next = Math.max(Math.min(SCALES.least, scale), Math.min(SCALES.most, scale * factor));
      if (next !== scale) anchor.current = [pointAt(around), around];
      choose(next);
    },
    fit: () => choose(chosen === 'whole' ? undefined : 'whole'),
    reveal({ x, y, width, height }) {
      const { clientWidth, clientHeight } = frame.current as HTMLElement;
      const [now, centre] = [clientOf({ x, y }), middle()];
      const spare = { x: (clientWidth - width * scale) / 2 - 8, y: (clientHeight - height * scale) / 2 - 16 };
      if (Math.abs(now.x - centre.x) <= spare.x && Math.abs(now.y - centre.y) <= spare.y) return;
      // Of a block that is larger than the frame, the heading.
      bring({ x: x + Math.min(0, spare.x) / scale, y: y + Math.min(0, spare.y) / scale }, centre);
    },
  };
}
