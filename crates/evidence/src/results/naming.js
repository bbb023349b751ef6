// Node loads this before every script of a test command. If the script is a test runner, its
// results also go to a file beside this one, where a pipe such as `| tail` cannot cut them.
const fs = require("node:fs");
const path = require("node:path");

const script = (process.argv[1] || "").replace(/\\/g, "/");
const has = (pattern) => process.argv.slice(2).some((argument) => pattern.test(argument));
const report = path.join(__dirname, `${Date.now()}-${process.pid}.json`);
// The only test files that this run needs, if we know them. Naming a file never adds to a run.
const files = (process.env.REASONIX_TEST_FILES || "").split("\n").filter(Boolean);

// The tests, and any runner that they start, get the user's own options.
function leaveEnvironment() {
  const hook = / ?--require "[^"]*reasonix-naming\.cjs"/g;
  const others = (process.env.NODE_OPTIONS || "").replace(hook, "");
  if (others) process.env.NODE_OPTIONS = others;
  else delete process.env.NODE_OPTIONS;
  delete process.env.REASONIX_TEST_FILES;
}

function addFlags(...flags) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...flags);
}

function copyOutput() {
  const { write } = process.stdout;
  const { writeFileSync } = fs;
  const chunks = [];
  process.stdout.write = function (chunk, ...rest) {
    const written = write.call(this, chunk, ...rest);
    chunks.push(Buffer.from(chunk));
    return written;
  };
  process.on("exit", () => {
    try {
      writeFileSync(report, JSON.stringify({ output: Buffer.concat(chunks).toString() }));
    } catch {
      // A report that can't be written must not fail the run.
    }
  });
}

function asPattern(file) {
  return file.replace(/[.*+?^${}()|[\]]/g, "\\$&");
}

// Jasmine has no report of its own. It loads this as a helper, and we write TAP for it.
function jasmineHelper(report) {
  const { writeFileSync } = require("node:fs");
  const results = [];
  jasmine.getEnv().addReporter({
    specDone: ({ fullName, status }) => results.push([fullName.replace(/[#\s]+/g, " "), status]),
    jasmineDone() {
      const line = ([name, status], index) =>
        `${status === "failed" ? "not ok" : "ok"} ${index + 1} - ${name}` +
        (status === "failed" || status === "passed" ? "" : " # SKIP");
      const output = ["TAP version 13", ...results.sort().map(line), `1..${results.length}`];
      writeFileSync(report, JSON.stringify({ output: output.join("\n") }));
    },
  });
}

const ownReport = has(/^--(json|output-?file|watch$|list-?tests|show-?config|help|version)/i);
if (/\/(\.bin\/jest|jest(-cli)?\/bin\/jest\.js)$/.test(script)) {
  leaveEnvironment();
  const original = [...process.argv];
  if (!ownReport) addFlags("--json", `--outputFile=${report}`, ...files.map(asPattern));
  // Jest has read its arguments by then. A test that parses them must not find ours.
  process.nextTick(() => process.argv.splice(0, Infinity, ...original));
} else if (/\/(\.bin\/vitest|vitest\/vitest\.mjs)$/.test(script)) {
  leaveEnvironment();
  // Vitest's tests run in workers, which have arguments of their own.
  if (!ownReport && !has(/^(bench|list|init|json|--reporter=json)$/)) {
    const usual = has(/^--reporter/) ? [] : ["--reporter=default"];
    addFlags(...usual, "--reporter=json", `--outputFile.json=${report}`, ...files);
  }
} else if (/\/(\.bin\/ava|ava\/entrypoints\/cli\.m?js)$/.test(script)) {
  leaveEnvironment();
  if (!ownReport && !has(/^(-t|--tap|-w|debug|reset-cache)$/)) addFlags("--tap");
} else if (/\/(\.bin\/jasmine|jasmine\/bin\/jasmine\.js)$/.test(script)) {
  leaveEnvironment();
  const helper = report.replace(/json$/, "cjs");
  fs.writeFileSync(helper, `(${jasmineHelper})(${JSON.stringify(report)})`);
  if (!ownReport && !has(/^(--parallel|init$|examples$)/)) addFlags(`--helper=${helper}`);
} else if (/\/(\.bin\/playwright|(playwright|@playwright\/test)\/cli\.js)$/.test(script)) {
  leaveEnvironment();
  if (process.argv[2] === "test" && !has(/^--(reporter|list|ui|help)/)) {
    process.env.PLAYWRIGHT_JUNIT_OUTPUT_NAME = report.replace(/json$/, "xml");
    addFlags("--reporter=line,junit");
  }
} else if (process.execArgv.includes("--test") || /\/\.?bin\/_?mocha(\.js)?$/.test(script)) {
  leaveEnvironment();
  copyOutput();
}
