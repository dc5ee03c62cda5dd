// Puts dockerode into the compiled module that loads it, for the library, the command and the manager alike.
import { build } from "esbuild";

const MODULE = "dist/runtime/docker/dockerode.js";
/** dockerode loads these as it starts, for its own SSH and for building images. ssh2 brings native modules. */
const UNUSED = /^(ssh2|@grpc\/.*|protobufjs|tar-fs|@balena\/dockerignore)$/;

/** @type {import("esbuild").Plugin} */
const leaveOutUnused = {
  name: "leave-out-unused",
  setup(bundler) {
    bundler.onResolve({ filter: UNUSED }, ({ path }) => ({ path, namespace: "unused" }));
    bundler.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "" }));
  },
};

/** @returns {Promise<void>} */
export async function bundleDockerode() {
  await build({
    entryPoints: [MODULE],
    outfile: MODULE,
    allowOverwrite: true,
    bundle: true,
    platform: "node",
    target: "node20",
    format: "esm",
    alias: { "readable-stream": "node:stream" },
    plugins: [leaveOutUnused],
    logLevel: "warning",
    banner: {
      js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);',
    },
  });
}
