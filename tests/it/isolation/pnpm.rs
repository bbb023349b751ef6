//! A batch in a real pnpm workspace.

use reasonix_testkit::Scratch;
use serde_json::json;

use super::*;

/// Five packages with a test each. `app` also has a packed dependency, which goes through the store.
const SET_UP: &str = r#"set -e; echo node_modules > .gitignore
    echo '{"name": "root", "private": true, "scripts": {"test": "node --test packages/*/test.js"}}' > package.json
    echo 'packages: ["packages/*"]' > pnpm-workspace.yaml
    for name in app dates money text words; do
      mkdir -p packages/$name; cd packages/$name
      echo "{\"name\": \"$name\", \"version\": \"1.0.0\"}" > package.json
      echo "module.exports = 'wrong';" > index.js
      echo "require('node:test')('$name', () => require('assert').equal(require('.'), '$name'));" > test.js
      cd ../..
    done
    mkdir ../package; echo '{"name": "packed", "version": "1.0.0", "bin": "index.js"}' > ../package/package.json
    echo "module.exports = 'a';" > ../package/index.js; tar -czf packed.tgz -C .. package
    cd packages/app; pnpm add --offline ../../packed.tgz"#;
const NAMES: [&str; 5] = ["app", "dates", "money", "text", "words"];

/// Mends the package that its task names. `app` gets a new dependency for that.
fn mending() -> MockModel {
    MockModel::with(|request| {
        let name = request.task().lines().next_back().unwrap();
        let mend = |with: &str| edit(&format!("packages/{name}/index.js"), "'wrong'", with);
        match (name, request.turn()) {
            ("app", 0) => shell("pnpm --filter app add --offline --workspace text"),
            ("app", 1) => mend("require('packed') + (require('text') && 'pp')"),
            (_, 0) => mend(&format!("'{name}'")),
            _ => done(),
        }
    })
}

#[test]
#[ignore = "needs pnpm"]
fn five_tasks_land_in_a_workspace_and_one_adds_a_local_dependency() {
    for sandbox in sandboxes() {
        let world = World::on(Scratch::with_git(), mending());
        by_hand(&world, SET_UP);
        world.signed_in().commit("Start");
        let task = |name| json!({"prompt": name, "verify": format!("node --test packages/{name}/test.js")});
        let mut host = Host::under(&world, sandbox);

        let started = host
            .0
            .call("reasonix_start_batch", json!({"tasks": NAMES.map(task), "verify": "pnpm test"}));
        let batch = host.result(started.job_id());

        assert_outcome(&batch, "verified");
        assert_has(world.read("packages/app/package.json"), "workspace:*");
        by_hand(&world, "pnpm test && pnpm install --offline --frozen-lockfile && pnpm test");
        let commit = json!({"job_id": batch.job_id(), "action": "commit"});
        assert_eq!(host.0.call("reasonix_changes", commit)["status"], "committed");
        assert_eq!(world.git(&["rev-list", "--count", "HEAD"]).trim(), "6");
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
}
