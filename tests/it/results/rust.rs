//! Tests that live in the file that they test.

use serde_json::json;

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

const MANIFEST: &str = "[package]\nname = \"calc\"\nedition = \"2021\"\n\n[lib]\ndoctest = false\n";
const LIB: &str = "pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(2, 3), 5);
    }
}
";

#[test]
fn a_test_module_is_crossed_apart_from_its_file() {
    let more =
        "5);\n    }\n\n    #[test]\n    fn adds_one() {\n        assert_eq!(super::add(0, 1), 1);";
    for sandbox in sandboxes() {
        for (operator, test, verdict) in
            [("a + b", more, "verified proven"), ("a * b", "6);", "suspect")]
        {
            let steps = [edit("src/lib.rs", "a - b", operator), edit("src/lib.rs", "5);", test)];
            let world = World::new(stubborn(steps));
            world
                .write("Cargo.toml", MANIFEST)
                .write("src/lib.rs", LIB)
                .write(".gitignore", "target\n");
            world.commit("Add Rust");
            assert_verdict(&run(&world, sandbox, json!({"verify": "cargo test"})), verdict);
        }
    }
}
