// This file imports nothing of ours, since a project outside the checkout gets a copy.
import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const require = createRequire(import.meta.url);

/**
 * Binds testcontainers to this Unix socket, and turns off its reaper, which is a container with the socket mounted.
 * It keeps the first engine that answers, so call this before it is used. Setting DOCKER_HOST would not do:
 * `tc.host` comes first, and the usual sockets follow a failure.
 */
export function pinTestcontainers(socket: string) {
  process.env.TESTCONTAINERS_RYUK_DISABLED = "true";
  const uri = `unix://${socket}`;
  const only = {
    uri,
    // Otherwise a DOCKER_HOST over TCP would win in dockerode.
    dockerOptions: { socketPath: socket, host: undefined, port: undefined, protocol: "http" },
    composeEnvironment: { DOCKER_HOST: uri },
    allowUserOverrides: false,
  };
  const strategies = join(dirname(require.resolve("testcontainers")), "container-runtime/strategies");
  for (const file of readdirSync(strategies).filter((name) => name.endsWith("-strategy.js")))
    for (const { prototype } of Object.values(require(join(strategies, file))))
      prototype.getResult = () => Promise.resolve(only);
}
