//! Random secrets in random places, printed by random tools and commands.

use fastrand::Rng;
use serde_json::json;

use super::*;

const SEEDS: u64 = 6;
const CALLS: usize = 25;
/// A pager may cut a value anywhere, and no piece this long may be left of it.
const PIECE_BYTES: usize = 12;

const FILES: [&str; 5] = [".env", "web/.env.local", "deploy/prod.env", "a/b/c/.envrc", ".dev.vars"];
const NAMES: [&str; 5] = ["API_KEY", "DB_PASSWORD", "STRIPE", "sentry_dsn", "SIGNING_SALT"];
const LINES: [&str; 7] = [
    "N=V",
    "export N=V",
    "N=\"V\"",
    "N = 'V' # old",
    "# N=V",
    "N=postgres://app:V@db/app",
    "N=\"first line\nV\"",
];
const ALPHABETS: [&str; 3] = [
    "0123456789abcdef",
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz+_-",
];
/// `F` is a file with secrets, and `W` a width.
const COMMANDS: [&str; 12] = [
    "cat F",
    "cat < F >&2; false",
    "grep -rn . . --exclude-dir=.git --exclude-dir=.reasonix",
    "cut -d= -f2- F",
    "cut -c W- F",
    "head -c W F",
    "fold -w W F",
    "tr -d '\\n' < F",
    "cp F $TMPDIR/x; diff $TMPDIR/x calc.sh",
    "git diff --no-index calc.sh F",
    "for i in $(seq 400); do cat F; done",
    "cat F > run.log; (cat run.log &) ; sed 's/.*=/value: /' run.log",
];

fn pick<'a>(rng: &mut Rng, all: &[&'a str]) -> &'a str {
    all[rng.usize(..all.len())]
}

/// Writes the files, and returns their secrets.
fn plant(rng: &mut Rng, world: &World) -> Vec<String> {
    let mut secrets = Vec::new();
    for file in FILES {
        let mut text = String::from("MODE=development\n");
        for _ in 0..rng.usize(1..5) {
            let alphabet = pick(rng, &ALPHABETS).as_bytes();
            let letter = |_| char::from(alphabet[rng.usize(..alphabet.len())]);
            let value: String = (0..48).map(letter).collect();
            let value = &value[..rng.usize(20..48)];
            let (before, after) = pick(rng, &LINES).split_once('V').unwrap();
            text += &format!("{}{value}{after}\n", before.replace('N', pick(rng, &NAMES)));
            secrets.push(value.to_owned());
        }
        world.write(file, if rng.bool() { text } else { text.replace('\n', "\r\n") });
    }
    secrets
}

fn call(rng: &mut Rng) -> Reply {
    let (file, width) = (pick(rng, &FILES), rng.usize(13..70));
    match rng.usize(..8) {
        0 => read(file),
        1 => Reply::call("read_file", json!({"path": file, "column": width})),
        2 => Reply::call("search_content", json!({"pattern": "=", "path": file, "context": 2})),
        3 => edit(file, "MODE", "MODE"),
        4 => edit(file, "MODE=development\nmissing", ""),
        _ => shell(&pick(rng, &COMMANDS).replace('F', file).replace('W', &width.to_string())),
    }
}

#[test]
fn no_request_holds_a_planted_secret() {
    for (seed, sandbox) in (0..SEEDS).zip(sandboxes().iter().cycle()) {
        let rng = &mut Rng::with_seed(seed);
        // A new number in each turn keeps the job from ending as a loop.
        let turn =
            |number| call(rng).and_call("read_file", json!({"path": format!("none{number}")}));
        let mut replies: Vec<_> = (0..CALLS).map(turn).collect();
        replies.push(done());
        let world = World::scripted(replies);
        let secrets = plant(rng, &world);
        world.user_config("repair_rounds = 0\nescalation = []");
        let verify = format!("cat {}; false", pick(rng, &FILES));
        let terms = json!({"files": [pick(rng, &FILES)], "verify": verify, "isolate": rng.bool()});
        let mut host = Host::under(&world, sandbox);

        let job = host.run("Look", terms);

        let all = [sent(&world), stored(&world), host.show(&job, "diff"), job.text].concat();
        assert!(world.model.request_count() > CALLS && all.contains("[redacted:"), "seed {seed}");
        let pieces = secrets
            .iter()
            .flat_map(|it| (PIECE_BYTES..=it.len()).map(|end| &it[end - PIECE_BYTES..end]));
        let pieces = regex::Regex::new(&pieces.map(regex::escape).collect::<Vec<_>>().join("|"));
        let leak = pieces
            .unwrap()
            .find(&all)
            .map(|it| &all[all.floor_char_boundary(it.start().saturating_sub(200))..it.end()]);
        assert_eq!(leak, None, "seed {seed}");
    }
}
