export function log(level: 'info' | 'error', message: string, details: Record<string, unknown>): void {
  console[level](JSON.stringify({ level, message, ...details }));
}
