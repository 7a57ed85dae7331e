import { COMPATIBILITY_DATE } from '../../format/local.ts';

export interface WorkerdConfig {
  /** Read from workerd's environment, so that no secret is written to disk. */
  readonly bindingNames: readonly string[];
  readonly allowPrivate: boolean;
  /** Whether a proxy in front may say that the request came over TLS. */
  readonly behindProxy: boolean;
}

/** Names the store's folder on disk. Another key would open an empty store. */
const STORE_KEY = 'partitions';

/** The address and the store's path are left to the command line, which needs no escaping. */
export function workerdConfig({ bindingNames, allowPrivate, behindProxy }: WorkerdConfig): string {
  return `using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [
    (name = "holdpoint", worker = (
      modules = [${['index.js', 'runtime.js', 'actions.js'].map((name) => `(name = "${name}", esModule = embed "${name}")`).join(', ')}],
      compatibilityDate = "${COMPATIBILITY_DATE}",
      durableObjectNamespaces = [(className = "Partition", uniqueKey = "${STORE_KEY}", enableSql = true)],
      durableObjectStorage = (localDisk = "store"),
      bindings = [
        (name = "PARTITIONS", durableObjectNamespace = "Partition"),
${bindingNames.map((name) => `        (name = "${name}", fromEnvironment = "${name}"),`).join('\n')}
      ],
    )),
    (name = "store", disk = (writable = true)),
    (name = "internet", network = (allow = ["public"${allowPrivate ? ', "private"' : ''}], tlsOptions = (trustBrowserCas = true))),
  ],
  sockets = [(name = "http", http = (${behindProxy ? 'forwardedProtoHeader = "X-Forwarded-Proto"' : ''}), service = "holdpoint")],
);
`;
}
