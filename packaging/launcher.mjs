#!/usr/bin/env node
// The `reasonix` command of the npm package: it runs the binary from this platform's package.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

const name = `@reasonix/mcp-server-${process.platform}-${process.arch}`;
const isWindows = process.platform === "win32";

function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

function findBinary() {
  try {
    return createRequire(import.meta.url).resolve(`${name}/bin/reasonix${isWindows ? ".exe" : ""}`);
  } catch {
    fail(
      `${name} is not installed. Install again without --omit=optional, ` +
        "or build with cargo if this platform has no package.",
    );
  }
}

const binary = findBinary();
const words = process.argv.slice(2);
// From Node 22.15 the binary can take this process's place.
if (!isWindows) process.execve?.(binary, [binary, ...words], process.env);

const child = spawn(binary, words, { stdio: "inherit" });
// A terminal sends Ctrl-C to the child as well, and a second one would mean more than the first.
process.on("SIGINT", () => {});
for (const signal of ["SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
child.on("error", (error) => fail(`cannot run ${binary}: ${error.message}`));
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
