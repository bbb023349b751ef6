//! The parts of the help that clap doesn't derive: the groups of commands, and each one's examples.

use std::fmt::Write;

use clap::Command;
use reasonix_base::program;

const GROUPS: [(&str, &[&str]); 6] = [
    ("Get started", &["login", "register", "setup"]),
    ("Give it work", &["run", "batch", "resume", "review"]),
    ("Follow jobs", &["watch", "jobs", "show", "logs", "diff", "cancel"]),
    ("Keep or drop changes", &["undo", "apply", "commit"]),
    ("See the cost", &["cost", "savings", "eval"]),
    ("Maintain", &["status", "unregister", "trust", "gc", "completions"]),
];

/// The heading of the commands that are in no group.
const OTHERS: &str = "Run by your coding agent";

/// In these texts, a line that starts with `$ ` is an example, and gets the program's name.
const OVERVIEW: &str = r#"Examples:
$ login
$ register
$ run "Fix the failing date test" --verify "pytest -q"
$ undo

Add --help to a command for its options and examples.
Where a command takes a job's ID, the start of one or "last" will do.
Exit codes: 0 success; 1 a failed or suspect job, a BLOCK or a failed check;
2 bad usage."#;

/// What follows a command's options.
fn notes(command: &str) -> Option<&'static str> {
    Some(match command {
        "login" => {
            "Get a DeepSeek key at https://platform.deepseek.com/api_keys. For another
provider, set base_url in your config first. The check is free. The key replaces
any earlier one in your config file, which only you can read.

Examples:
$ login
$ login < key.txt"
        }
        "register" => {
            "Examples:
$ register
$ register --client codex --dry-run"
        }
        "setup" => {
            "It checks the config, the key, the models, the balance, git and the sandbox.
To test a model it sends it two short requests, which the provider bills."
        }
        "run" => {
            r#"Examples:
$ run "Fix the failing date test" --verify "pytest -q"
$ run "Fix the flaky retry logic" --verify auto --attempts 3
$ run "Where are sessions expired?" --read-only
$ run "Rename Foo to Bar" --isolate --write "src/**" --max-cost 0.20
$ run - --detach < task.md"#
        }
        "batch" => {
            r#"Examples:
$ batch plan.toml

A plan, in which the second task waits for the first:
  verify = "pytest -q"
  [[tasks]]
  prompt = "Accept ISO week dates in parse_date(), and add a test"
  [[tasks]]
  prompt = "Use them in the report's --since flag"
  after = 1

The shortest plan is a list:
  ["Add type hints to cart.py", "Add type hints to prices.py"]"#
        }
        "resume" => {
            r#"Examples:
$ resume last
$ resume last "Also cover the empty list" --max-cost 0.50
$ resume last - --detach < more.md"#
        }
        "review" => {
            r#"Examples:
$ review
$ review --base main --focus "data loss"
$ review --job last"#
        }
        "watch" => "Examples:\n$ watch\n$ watch --all\n$ watch last",
        "jobs" => "Examples:\n$ jobs\n$ jobs --all -n 50\n$ jobs --json | jq -r '.jobs[].job_id'",
        "show" => "Examples:\n$ show\n$ show last --wait --json",
        "logs" => "Examples:\n$ logs | less\n$ logs -f last",
        "diff" => "Examples:\n$ diff\n$ diff last --raw | git -C ../other-checkout apply",
        "cancel" => "Examples:\n$ cancel last",
        "undo" => {
            "If you have edited the same lines since, nothing is written.

Examples:
$ undo             The latest job that changed something
$ undo last docs   Only what it changed in that folder"
        }
        "apply" => "Examples:\n$ apply last\n$ apply last src/dates.py",
        "commit" => {
            r#"A batch gets a commit for each task.

Examples:
$ commit
$ commit last -m "Fix leap years""#
        }
        "cost" => "Examples:\n$ cost --days 7",
        "savings" => {
            "It reads your agents' own logs on this machine, and sends nothing anywhere.

Examples:
$ savings
$ savings --all --report savings.html"
        }
        "eval" => {
            "Each task is a real job, which the provider bills.

Examples:
$ eval --dry-run
$ eval --last 5 --max-cost 0.50"
        }
        "gc" => "Running jobs, work that was never applied and the spending totals all stay.",
        "serve" => "With no command, the program does this too, unless stdin is a terminal.",
        "hook" => "register installs these hooks. They exit 0 whatever goes wrong.",
        "completions" => {
            "Examples:
$ completions bash >> ~/.bash_completion
$ completions zsh > ~/.zfunc/_reasonix
$ completions fish > ~/.config/fish/completions/reasonix.fish"
        }
        _ => return None,
    })
}

pub(super) fn add_to(grammar: Command) -> Command {
    let with_name = |text: &str| text.replace("\n$ ", &format!("\n  {} ", program()));
    let template = template(&grammar);
    let with_notes = |command: Command| match notes(command.get_name()) {
        Some(text) => command.after_help(with_name(text)),
        None => command,
    };
    let grammar = grammar.bin_name(program()).help_template(template);
    grammar.after_help(with_name(OVERVIEW)).mut_subcommands(with_notes)
}

/// clap puts all commands in one list, so the overview has a layout of its own.
fn template(grammar: &Command) -> String {
    let names = grammar.get_subcommands().map(Command::get_name);
    let others: Vec<_> =
        names.filter(|name| !GROUPS.iter().any(|it| it.1.contains(name))).collect();
    let (heading, literal) =
        (grammar.get_styles().get_header(), grammar.get_styles().get_literal());
    let mut text = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS.into_iter().chain([(OTHERS, &others[..])]) {
        let _ = writeln!(text, "\n{heading}{title}:{heading:#}");
        for command in names.iter().filter_map(|name| grammar.find_subcommand(name)) {
            let (name, about) =
                (command.get_name(), command.get_about().cloned().unwrap_or_default());
            let _ = writeln!(text, "  {literal}{name:11}{literal:#}  {about}");
        }
    }
    format!("{text}\n{heading}Options:{heading:#}\n{{options}}{{after-help}}")
}
