import type { Job } from '../../format/api/jobs.ts';
import type { Repository } from '../../format/sandbox.ts';

type Remote = Pick<Job['repository'], 'forge' | 'apiUrl' | 'project'>;

const FORGES: { readonly [host: string]: Remote['forge'] } = { 'github.com': 'github', 'gitlab.com': 'gitlab' };
/** The two hosted forges also answer under these, as for ssh on port 443. */
const OTHER_NAME = /^(?:www|ssh|altssh)\.(?=git(?:hub|lab)\.com$)/;
/** Enterprise Server has its API under a path, and these on a host of its own. */
const HOSTED_GITHUB = /^(?:github|[\w-]+\.ghe)\.com$/;
/** git's short form for SSH: `git@host:path`. */
const SCP_LIKE = /^(?:[^@/]+@)?([^:/]{2,}):(?!\/\/)(.+)$/;

/** What a repository's URL says of its forge, where the settings are silent. Its templates are rendered already. */
export function remoteOf({ url, forge: named, api_url, project }: Repository): Remote {
  const address = url.replace(SCP_LIKE, 'ssh://$1/$2');
  const parsed = URL.canParse(address) ? new URL(address) : undefined;
  const host = parsed?.hostname.toLowerCase().replace(OTHER_NAME, '') ?? '';
  const forge = named ?? (Object.hasOwn(FORGES, host) ? (FORGES[host] as Remote['forge']) : 'git');
  if (forge === 'git') return { forge, apiUrl: null, project: null };
  if (parsed === undefined || host === '') return { forge, apiUrl: trimmed(api_url), project: project ?? null };
  const origin = parsed.protocol.startsWith('http') && !Object.hasOwn(FORGES, host) ? parsed.origin : `https://${host}`;
  const usual = HOSTED_GITHUB.test(host) ? `https://api.${host}` : `${origin}/api/${forge === 'github' ? 'v3' : 'v4'}`;
  return {
    forge,
    apiUrl: trimmed(api_url) ?? usual,
    project: project ?? (parsed.pathname.replace(/^\/+|(\.git)?\/*$/g, '') || null),
  };
}

function trimmed(url: string | undefined): string | null {
  return url?.replace(/\/+$/, '') || null;
}
