//! Runtimes that reserve far more memory than they use work under the limit, until they do use it.

use serde_json::json;

use super::project;
use crate::scenes::*;
use crate::support::*;

/// `script` keeps as many MiB as its argument says, for long enough to be measured.
#[track_caller]
fn only_real_use_counts(file: (&str, &str), script: &str) {
    let world = project(&[file]);
    world.user_config("command_memory_mb = 400");
    for sandbox in sandboxes() {
        for (mebibytes, expected) in [(20, "kept\n[exit code 0]"), (1500, "command_memory_mb")] {
            Host::under(&world, sandbox).run(&format!("Run: {script} {mebibytes}"), json!({}));

            assert_has(&tool_results(&world)[0], expected);
        }
    }
}

#[test]
#[ignore = "needs a JDK"]
fn the_jvm_may_reserve_a_heap_beyond_the_limit() {
    let source = "public class Keep { public static void main(String[] given) throws Exception {
        byte[][] kept = new byte[Integer.parseInt(given[0])][1 << 20];
        Thread.sleep(1500); System.out.println(kept.length > 0 ? \"kept\" : \"\"); } }";
    only_real_use_counts(("Keep.java", source), "java -Xmx16g Keep.java");
}

#[test]
#[ignore = "needs go"]
fn go_may_reserve_its_arenas() {
    let source = "package main
        import (\"bytes\"; \"os\"; \"strconv\"; \"time\")
        func main() { size, _ := strconv.Atoi(os.Args[1]); kept := bytes.Repeat([]byte{1}, size<<20)
            time.Sleep(1500 * time.Millisecond); if kept[0] == 1 { println(\"kept\") } }";
    only_real_use_counts(("keep.go", source), "go run -p 1 keep.go");
}

#[test]
#[ignore = "needs node"]
fn node_may_reserve_gigabytes_for_webassembly() {
    let source = "const reserved = new WebAssembly.Memory({initial: 1, maximum: 65536});
        const kept = Buffer.alloc(process.argv[2] * 2 ** 20, 1);
        setTimeout(() => reserved && kept && console.log('kept'), 1500);";
    only_real_use_counts(("keep.js", source), "node keep.js");
}
