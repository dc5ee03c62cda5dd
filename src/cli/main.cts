#!/usr/bin/env node
// Starts process.ts in its bundled form, which loads much faster. As CommonJS, this spares Node its loader of ES modules.

// From Node 22 on, compiled code is kept between runs.
(require("node:module") as { enableCompileCache?: () => unknown }).enableCompileCache?.();
module.require("../bundle/process.cjs");
