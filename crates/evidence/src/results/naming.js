// Node loads this before every script of a test command. It asks jest and vitest, which have no
// variable for the purpose, to also write their results to a file beside this one.
"use strict";
const path = require("node:path");

const script = (process.argv[1] || "").replaceAll("\\", "/");
const given = process.argv.slice(2);
const has = (pattern) => given.some((argument) => pattern.test(argument));
const report = path.join(__dirname, `${Date.now()}-${process.pid}.json`);

function add(...flags) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...flags);
  // The tests, and any runner that they start, get the user's own options.
  const others = (process.env.NODE_OPTIONS || "").replace(/ ?--require "[^"]*reasonix-naming\.cjs"/g, "");
  if (others) process.env.NODE_OPTIONS = others;
  else delete process.env.NODE_OPTIONS;
}

if (!has(/^--(json|output-?file|watch|list-?tests|show-?config|help|version)/i)) {
  if (/\/node_modules\/(\.bin\/jest|jest(-cli)?\/bin\/jest\.js)$/.test(script)) {
    const original = [...process.argv];
    add("--json", `--outputFile=${report}`);
    // Jest has read its arguments by then. A test that parses them must not find ours.
    process.nextTick(() => process.argv.splice(0, Infinity, ...original));
  } else if (/\/node_modules\/(\.bin\/vitest|vitest\/vitest\.mjs)$/.test(script)) {
    // Vitest's tests run in workers, which have arguments of their own.
    if (!has(/^(bench|list|init|--reporter=json|json)$/)) {
      const usual = has(/^--reporter/) ? [] : ["--reporter=default"];
      add(...usual, "--reporter=json", `--outputFile.json=${report}`);
    }
  }
}
