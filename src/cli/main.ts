#!/usr/bin/env node
// Starts process.ts in its bundled form, which loads much faster.
import module from "node:module";

// From Node 22 on, compiled code is kept between runs.
(module as { enableCompileCache?: () => unknown }).enableCompileCache?.();
module.createRequire(import.meta.url)("../bundle/process.cjs");
