#!/usr/bin/env bash
# Records the fixtures: runs real test runners on tiny projects, and keeps what they print and write.
#
#   record.sh pytest|unittest|node|jest|vitest|mocha|bun|tap|go|cargo|nextest|maven|gradle ...
#   record.sh ava|jasmine|playwright|turbo|rspec|phpunit|ctest|subtests ...
#
# Each runner must be on PATH. NODE_MODULES names a node_modules that has the JavaScript ones.
# Every project has a failing test that prints a runner's output, which is not the suite's own.
set -u
unset RUST_BACKTRACE
here=$(cd "$(dirname "$0")" && pwd)
top=$(mktemp -d)
trap 'rm -rf "$top"' EXIT
reports=$top/reports

put() { mkdir -p "$(dirname "$1")" && cat >"$1"; }

scrub() {
  sed -E -e "s|$top||g" -e "s|${NODE_MODULES:-/project/node_modules}|/project/node_modules|g" \
    -e 's#(/var|/root|/home)/[^ "]*/(lib/python|bin/|src/(testing|runtime))#/usr/\2#g' \
    -e 's/hostname="[^"]*"/hostname="host"/' -e '/<property name=/d' -e '/^<\/property>$/d'
}

# record NAME COMMAND: keeps the output as NAME.txt, and each report as NAME--FILE.
record() {
  rm -rf "$reports" && mkdir "$reports" && cp "$here/../../src/results/naming.js" "$reports/reasonix-naming.cjs"
  touch "$top/start"
  sh -c "$2" 2>&1 </dev/null | scrub >"$out/$1.txt"
  find "$reports" . \( -name '*.xml' -o -path "$reports/*.json" \) -newer "$top/start" | while read -r file; do
    name=$(basename "$file" | sed -E 's/^[0-9-]+\./report./')
    scrub <"$file" >"$out/$1--$name"
  done
}

# The same, with what `Naming` adds.
named() {
  PYTEST_ADDOPTS="--junitxml=$reports/pytest.xml -o junit_family=xunit1" GOFLAGS=-test.v=true \
    SPEC_OPTS="--format progress --format json --out $reports/rspec.json" \
    NODE_OPTIONS="--require \"$reports/reasonix-naming.cjs\"" record "$@"
}

record_pytest() {
  put tests/test_calc.py <<'EOF'
import pytest
def test_adds(): pass
def test_subtracts():
    print("=========== test session starts ===========")
    print("=========== short test summary info ===========")
    print("FAILED tests/test_quoted.py::test_quoted - assert 0")
    print("=========== 7 failed in 0.01s ===========")
    print("--- FAIL: TestQuoted (0.00s)\nFAIL\nFAIL\texample.com/quoted\t0.01s")
    assert 1 == 2
@pytest.mark.skip(reason="later")
def test_divides(): pass
@pytest.mark.xfail
def test_known(): assert 0
class TestSigns:
    @pytest.mark.parametrize("text", ["a - b", "x.y::z"])
    def test_parses(self, text): assert text != "a - b"
@pytest.fixture
def database():
    yield
    raise OSError("gone")
def test_stores(database): pass
EOF
  put tests/v1.0/test_more.py <<<'def test_more(): pass'
  record default pytest
  record verbose 'pytest -v'
  record all 'pytest -q -rA --color=yes'
  record first 'pytest -x'
  record silent 'pytest -qq'
  record none 'pytest -k nothing'
  record xdist 'pytest -v -n 1'
  named named 'pytest -q'
  named tail 'pytest | tail -2'
  named twice 'pytest -q tests/test_calc.py; pytest -q tests/v1.0'
  named below 'cd tests && pytest -q --rootdir=..'
  put tests/test_broken.py <<<'import missing'
  record unloaded pytest
  named unloaded-named 'pytest -q'
  put tests/test_broken.py <<<$'import os\ndef test_exits(): os._exit(0)'
  named exits pytest
  put tests/test_broken.py <<<$'def test_quotes(): print("FAILED tests/test_quoted.py::test_quoted - assert 0\\n1 failed in 0.01s")'
  named quoting 'pytest -s tests/test_broken.py'
  put tests/conftest.py <<<'import missing'
  record conftest pytest
}

record_unittest() {
  put test_calc.py <<'EOF'
import unittest
class Calc(unittest.TestCase):
    def test_adds(self):
        """Adds two numbers."""
    def test_prints(self): print("noise", flush=True)
    def test_subtracts(self):
        self.fail("got:\nFAIL: test_quoted (quoted.Quoted.test_quoted)\n" + "-" * 70 + "\nRan 7 tests in 0.001s\n\nFAILED (failures=7)")
    @unittest.skip("later")
    def test_divides(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
    def test_signs(self):
        for sign in "+-*":
            with self.subTest(sign=sign): self.assertEqual(sign, "+")
EOF
  record default 'python3 -m unittest'
  record verbose 'python3 -m unittest -v'
  record passing 'python3 -m unittest -k adds'
  record none 'python3 -m unittest -k nothing'
  record first 'python3 -m unittest -f'
  put test_broken.py <<<'import missing'
  put test_setup.py <<<$'import unittest\nclass Store(unittest.TestCase):\n    @classmethod\n    def setUpClass(cls): raise OSError\n    def test_stores(self): pass'
  record unloaded 'python3 -m unittest -k adds -k stores'
}

# js_project IMPORT QUOTE
js_project() {
  ln -s "$NODE_MODULES" node_modules
  put package.json <<<'{"name": "calc", "version": "1.0.0", "scripts": {"test": "jest"}}'
  put "test/calc.test.$ext" <<EOF
$1
describe("calc", () => {
  it("adds", () => {});
  it("subtracts", () => { console.log("$2"); throw new Error("got:\n$2"); });
  it.skip("divides", () => {});
  describe("signs #1", () => {
    it("parses", () => {});
    it("parses", () => { throw new Error("no"); });
  });
});
EOF
  put "test/more.test.$ext" <<<"$1"$'\nit("more", () => {});'
}

js_break() { put "test/broken.test.$ext" <<<'throw new Error("missing");'; }

record_node() {
  local ext=js version
  version=$(node -p 'parseInt(process.versions.node)')
  js_project 'const { describe, it } = require("node:test");' 'not ok 1 - quoted\n# fail 7'
  record "tap-$version" 'node --test --test-reporter=tap'
  record "spec-$version" 'FORCE_COLOR=1 node --test --test-reporter=spec'
  record "tail-$version" 'node --test --test-reporter=tap | tail -8'
  named "named-$version" 'node --test --test-reporter=spec | tail -3'
  js_break
  record "unloaded-tap-$version" 'node --test --test-reporter=tap'
  record "unloaded-spec-$version" 'node --test --test-reporter=spec'
  rm test/*
  record "none-$version" 'node --test'
}

record_jest() {
  local ext=js
  js_project '' 'FAIL test/quoted.test.js\n  ● quoted\nTests:       7 failed, 7 total'
  record default 'npm test -- -i'
  record verbose 'npx jest -i --verbose --colors'
  record none 'npx jest nothing --passWithNoTests'
  named named 'npm test -- -i'
  named tail 'npx jest -i 2>&1 | tail -1'
  js_break
  record unloaded 'npx jest -i'
  named unloaded-named 'npx jest -i'
}

record_vitest() {
  local ext=mjs
  js_project 'import { describe, it } from "vitest";' ' FAIL  test/quoted.test.js > quoted\n      Tests  7 failed (7)'
  record default 'npx vitest run'
  record verbose 'npx vitest run --reporter=verbose'
  record none 'npx vitest run nothing --passWithNoTests'
  named named 'npx vitest run'
  js_break
  record unloaded 'npx vitest run'
  named unloaded-named 'npx vitest'
}

record_mocha() {
  local ext=js
  js_project '' 'not ok 1 - quoted\n1..1'
  record default 'npx mocha'
  record dot 'npx mocha -R dot --color'
  record tap 'npx mocha -R tap'
  record none 'npx mocha -g nothing'
  named named 'npx mocha | tail -3'
  js_break
  record unloaded 'npx mocha'
}

record_bun() {
  local ext=js
  js_project 'import { describe, it } from "bun:test";' 'not ok 1 - quoted\n1..1'
  record default 'bun test'
  js_break
  record unloaded 'bun test'
}

record_tap() {
  ln -s "$NODE_MODULES" node_modules
  put calc.js <<'EOF'
const test = require("tape");
test("adds", (t) => { t.equal(1, 1); t.equal(2, 2); t.end(); });
test("subtracts", (t) => { t.equal("not ok 9 quoted\n1..9", ""); t.end(); });
EOF
  put calc.bats <<'EOF'
@test "adds" { true; }
@test "subtracts" { echo "not ok 9 quoted"; false; }
@test "divides" { skip later; }
EOF
  put calc.t <<'EOF'
use Test::More tests => 4;
ok 1, "adds";
subtest signs => sub { plan tests => 2; ok 1, "plus"; ok 0, "minus" };
TODO: { local $TODO = "later"; ok 0, "divides" }
BAIL_OUT "no database";
EOF
  record tape 'node calc.js'
  echo 'test("divides", (t) => { t.equal(1, 1); null.quotient; });' >>calc.js
  record tape-throws 'node calc.js'
  record bats 'bats calc.bats'
  record perl 'perl calc.t'
}

record_go() {
  put go.mod <<<$'module example.com/calc\ngo 1.21'
  put calc_test.go <<'EOF'
package calc
import "testing"
func TestAdds(t *testing.T) { t.Parallel() }
func TestSubtracts(t *testing.T) { t.Error("got:\n--- FAIL: TestQuoted (0.00s)\nFAIL\texample.com/quoted\t0.01s") }
func TestDivides(t *testing.T) { t.Skip("later") }
func TestSigns(t *testing.T) {
	t.Run("plus", func(t *testing.T) {})
	t.Run("minus one", func(t *testing.T) { t.Fail() })
}
EOF
  put more/more_test.go <<<$'package more\nimport ("fmt"; "testing")\nfunc TestAdds(t *testing.T) { fmt.Print("--- FAIL: TestQuoted (0.00s)\\nno newline") }'
  put empty/empty.go <<<'package empty'
  put Makefile <<<$'test:\n\tgo test ./...'
  record default 'go test ./...'
  named json 'go test -json ./...'
  named named 'make test'
  named tail 'go test ./... | tail -3'
  named none 'go test -run Nothing ./...'
  put more/more_test.go <<<$'package more\nimport "testing"\nfunc TestAdds(t *testing.T) { missing() }'
  named unloaded 'go test ./more'
  put more/more_test.go <<<$'package more\nimport "testing"\nfunc TestAdds(t *testing.T) { panic("no") }\nfunc TestLater(t *testing.T) {}'
  named panics 'go test ./more'
}

rust_project() {
  put Cargo.toml <<<$'[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"'
  put src/lib.rs <<'EOF'
/// ```
/// calc::add();
/// ```
/// ```
/// assert!(false);
/// ```
pub fn add() {}
#[cfg(test)]
mod tests {
    #[test] fn adds() {}
    #[test] fn subtracts() {
        println!("running 7 tests\ntest quoted ... FAILED\n\nfailures:\n    quoted\n");
        println!("test result: FAILED. 0 passed; 7 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s");
        panic!()
    }
    #[test] #[ignore = "later"] fn divides() {}
    #[test] #[should_panic] fn overflows() { panic!() }
}
EOF
  put tests/more.rs <<<'#[test] fn more() {} mod tests { #[test] fn adds() {} }'
}

record_cargo() {
  rust_project
  record default 'cargo test'
  record all 'cargo test --no-fail-fast --color always'
  record quiet 'cargo test -q --no-fail-fast'
  record none 'cargo test nothing'
  record uncaptured 'cargo test --lib -- --nocapture --test-threads 1 overflows adds'
  put tests/more.rs <<<'#[test] fn a() {} #[test] fn b() { std::process::exit(0) } #[test] fn c() {}'
  record exits 'cargo test --test more -- --test-threads 1'
  put tests/more.rs <<<'#[test] fn more() { missing() }'
  record unloaded 'cargo test'
}

record_nextest() {
  rust_project
  record all 'cargo nextest run --no-fail-fast'
  record first 'cargo nextest run -j 1'
  record none 'cargo nextest run nothing'
}

java_project() {
  put src/test/java/calc/CalcTest.java <<'EOF'
package calc;
import org.junit.*;
public class CalcTest {
  @Test public void adds() {}
  @Test public void subtracts() { System.out.println("<testcase name=\"quoted\"><failure/></testcase>"); Assert.fail(); }
  @Test public void stores() { throw new IllegalStateException(); }
  @Test @Ignore public void divides() {}
}
EOF
}

# The versions and paths are those of Debian's packages.
record_maven() {
  java_project
  put pom.xml <<'EOF'
<project><modelVersion>4.0.0</modelVersion><groupId>calc</groupId><artifactId>calc</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
<build><plugins><plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin></plugins></build></project>
EOF
  record default 'mvn -B -o -Dmaven.repo.local=/usr/share/maven-repo compiler:testCompile surefire:test'
}

record_gradle() {
  java_project
  put build.gradle <<<$'apply plugin: "java"\ndependencies { testImplementation files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar") }'
  record default "gradle --offline --no-daemon -g $top/gradle test"
}

record_subtests() {
  put test_calc.py <<'EOF'
import unittest
class Calc(unittest.TestCase):
    def test_adds(self): pass
    def test_signs(self):
        for n in (1, 2, 3):
            with self.subTest(n=n): self.assertEqual(n, 1)
EOF
  named pytest 'pytest -q --tb=no'
  named silent 'pytest -qq --tb=no'
  record unittest 'python3 -m unittest'
}

record_ava() {
  ln -s "$NODE_MODULES" node_modules && put package.json <<<'{}'
  put test/calc.mjs <<'EOF'
import test from "ava";
test("adds", (t) => t.pass());
test("subtracts", (t) => t.fail());
test.skip("divides", (t) => t.pass());
EOF
  named named 'npx ava'
}

record_jasmine() {
  ln -s "$NODE_MODULES" node_modules
  put spec/support/jasmine.json <<<'{"spec_dir": "spec", "spec_files": ["*.js"]}'
  put spec/calc.js <<'EOF'
describe("calc", () => {
  it("adds", () => expect(1).toBe(1));
  it("subtracts", () => expect(1).toBe(2));
  xit("divides", () => {});
});
EOF
  named named 'npx jasmine'
}

record_playwright() {
  ln -s "$NODE_MODULES" node_modules
  put calc.spec.js <<'EOF'
const { test, expect } = require("@playwright/test");
test("adds", ({}, info) => expect(info.retry).toBe(1));
test("subtracts", () => expect(1).toBe(2));
test.skip("divides", () => {});
EOF
  named named 'npx playwright test --retries=1'
}

record_turbo() {
  put package.json <<<'{"name": "all", "packageManager": "npm@10.0.0", "workspaces": ["core"]}'
  put turbo.json <<<'{"tasks": {"test": {}}}'
  put core/package.json <<<'{"name": "core", "scripts": {"test": "node --test"}}'
  put core/calc.test.js <<<'require("node:test")("adds", () => {});'
  put .gitignore <<<$'.turbo\nnode_modules'
  npm install --silent --offline && git init --quiet
  record default "TURBO_TELEMETRY_DISABLED=1 $NODE_MODULES/.bin/turbo run test --no-update-notifier"
  record cached "TURBO_TELEMETRY_DISABLED=1 $NODE_MODULES/.bin/turbo run test --no-update-notifier"
}

record_rspec() {
  put spec/calc_spec.rb <<'EOF'
RSpec.describe "calc" do
  it("adds") { expect(1).to eq 1 }
  it("subtracts") { expect(1).to eq 2 }
  xit("divides") {}
end
EOF
  named named rspec
  put spec/broken_spec.rb <<<'require "nothing"'
  named unloaded rspec
}

record_phpunit() {
  put tests/CalcTest.php <<'EOF'
<?php
class CalcTest extends PHPUnit\Framework\TestCase {
  function testAdds() { $this->assertSame(1, 1); }
  function testSubtracts() { $this->assertSame(1, 2); }
  function testDivides() { $this->markTestSkipped(); }
}
EOF
  record named "phpunit --log-junit $reports/phpunit.xml tests"
}

record_ctest() {
  put CMakeLists.txt <<'EOF'
cmake_minimum_required(VERSION 3.16)
project(calc NONE)
enable_testing()
add_test(NAME adds COMMAND true)
add_test(NAME subtracts COMMAND false)
add_test(NAME divides COMMAND false)
set_tests_properties(divides PROPERTIES SKIP_RETURN_CODE 1)
EOF
  cmake -B build >/dev/null
  record default 'ctest --test-dir build --output-on-failure'
  record retried 'ctest --test-dir build --repeat until-pass:2'
}

for runner in "$@"; do
  out=$here/fixtures/$runner
  cd "$top" && rm -rf project && mkdir -p project "$out" && cd project && "record_$runner"
done
