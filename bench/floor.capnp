using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = [
    (name = "floor", worker = (
      modules = [(name = "floor-worker.js", esModule = embed "floor-worker.js")],
      compatibilityDate = "2026-10-01",
      durableObjectNamespaces = [(className = "Floor", uniqueKey = "floor", enableSql = true)],
      durableObjectStorage = (localDisk = "store"),
      bindings = [(name = "FLOOR", durableObjectNamespace = "Floor")],
    )),
    (name = "store", disk = (writable = true)),
    (name = "internet", network = (allow = ["local"])),
  ],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "floor")],
);
