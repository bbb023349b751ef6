//! The scripted jobs. Both servers get the same script.

use std::sync::LazyLock;

use reasonix_testkit::Reply;
use serde_json::{Value, json};

use crate::session::shell;

const TYPES: &str = "src/click/types.py";
const CORE: &str = "src/click/core.py";

pub(crate) struct Task {
    pub(crate) prompt: &'static str,
    /// The text in a file that is swapped for a bug beforehand.
    pub(crate) bug: Option<Edit>,
    pub(crate) tests: Option<&'static str>,
    pub(crate) steps: Vec<Step>,
    pub(crate) answer: &'static str,
    /// What the job must have done to the tree, and no more.
    pub(crate) edits: Vec<Edit>,
}

#[derive(Clone)]
pub(crate) struct Edit {
    pub(crate) path: &'static str,
    pub(crate) search: String,
    pub(crate) replace: String,
}

/// One turn of the model.
pub(crate) struct Step {
    pub(crate) reply: Reply,
    /// The tool's result must hold this.
    pub(crate) shows: &'static str,
    /// A model that has been shown that already doesn't take this turn.
    pub(crate) only_if_unseen: bool,
}

/// The model reads two large files whole. Where a server shows only part of one, it finds and
/// reads the classes that it was after, and pays for those turns.
pub(crate) fn fix() -> Task {
    let tests = "python3 -m pytest -q tests/test_types.py";
    let right = "operator.ge if self.max_open else operator.gt";
    let wrong = "operator.gt if self.max_open else operator.gt";
    let repair = edit(TYPES, wrong, right);
    Task {
        prompt: "IntRange(0, 5, max_open=True) accepts 5. Find the cause and fix it.",
        bug: Some(edit(TYPES, right, wrong)),
        tests: Some(tests),
        steps: vec![
            step(read(TYPES, None), "class ParamType"),
            if_unseen(search("class _NumberRangeBase"), "class _NumberRangeBase"),
            if_unseen(read(TYPES, Some("405-592")), wrong),
            step(read(CORE, None), "import enum"),
            if_unseen(search("def type_cast_value"), "type_cast_value"),
            if_unseen(read(CORE, Some("2278-2450")), "return _check_iter(value)"),
            step(Reply::call("edit_file", repair.arguments()), TYPES),
            step(shell(tests), " passed"),
        ],
        answer: "The upper bound was compared with `>` even when it is open, so the bound itself \
                 passed. src/click/types.py:459 now uses `>=` for an open bound. \
                 tests/test_types.py passes.",
        edits: vec![repair],
    }
}

pub(crate) const FIVE_BUGS_TESTS: &str = "python3 -m pytest -q tests/test_types.py \
    tests/test_basic.py tests/test_parser.py tests/test_utils.py";

/// Five bugs, two of them in one function. The trial of batches seeds the same ones.
pub(crate) fn five_bugs() -> Vec<Task> {
    static BUGS: LazyLock<Vec<[String; 5]>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../../../trials/click/bugs.json")).unwrap_or_default()
    });
    let task = |[prompt, path, right, wrong, answer]: &'static [String; 5]| {
        let repair = edit(path, wrong, right);
        Task {
            prompt,
            bug: Some(edit(path, right, wrong)),
            tests: None,
            steps: vec![step(Reply::call("edit_file", repair.arguments()), path)],
            answer,
            edits: vec![repair],
        }
    };
    BUGS.iter().map(task).collect()
}

pub(crate) fn rename() -> Task {
    let tests = "python3 -m pytest -q tests/test_termui.py tests/test_testing.py";
    let site = |path, around: &str| {
        edit(
            path,
            &around.replace('@', "resolve_color_default"),
            &around.replace('@', "pick_color"),
        )
    };
    let edits = vec![
        site("src/click/globals.py", "def @("),
        site("src/click/exceptions.py", "import @"),
        site("src/click/exceptions.py", "= @()"),
        site("src/click/utils.py", "import @"),
        site("src/click/utils.py", "= @(color)"),
        site("src/click/termui.py", "import @"),
        site("src/click/termui.py", "@(color)\n    return ProgressBar("),
        site("src/click/termui.py", "= @(color)\n\n"),
    ];
    let all: Vec<_> = edits.iter().map(Edit::arguments).collect();
    let uses = json!({"pattern": "resolve_color_default", "context": 3});
    Task {
        prompt: "Rename resolve_color_default to pick_color everywhere.",
        bug: None,
        tests: Some(tests),
        steps: vec![
            step(Reply::call("search_content", uses), "return ProgressBar("),
            step(Reply::call("multi_edit", json!({"edits": all})), "termui.py"),
            step(search("resolve_color_default"), "o matches"),
            step(shell(tests), " passed"),
        ],
        answer: "Renamed it in src/click/globals.py:54 and at its uses in exceptions.py, termui.py \
                 and utils.py. No mention of the old name is left, and the tests pass.",
        edits,
    }
}

pub(crate) fn investigation() -> Task {
    Task {
        prompt: "Where can an option's value come from, and in what order? Change nothing.",
        bug: None,
        tests: None,
        steps: vec![
            step(search("def (consume_value|resolve_envvar_value)"), "2936"),
            step(read(CORE, Some("2278-2420")), "ParameterSource.DEFAULT_MAP"),
            step(read(CORE, Some("2901-2972")), "ParameterSource.PROMPT"),
        ],
        answer: "The command line, then the environment, the context's default map and the \
                 parameter's default (src/click/core.py:2278). An option that has a prompt asks \
                 when only the default is left (src/click/core.py:2936).",
        edits: Vec::new(),
    }
}

impl Edit {
    fn arguments(&self) -> Value {
        json!({"path": self.path, "search": self.search, "replace": self.replace})
    }
}

fn edit(path: &'static str, search: &str, replace: &str) -> Edit {
    Edit { path, search: search.into(), replace: replace.into() }
}

fn step(reply: Reply, shows: &'static str) -> Step {
    Step { reply, shows, only_if_unseen: false }
}

fn if_unseen(reply: Reply, shows: &'static str) -> Step {
    Step { reply, shows, only_if_unseen: true }
}

fn read(path: &str, range: Option<&str>) -> Reply {
    let whole = || json!({"path": path});
    Reply::call("read_file", range.map_or_else(whole, |it| json!({"path": path, "range": it})))
}

fn search(pattern: &str) -> Reply {
    Reply::call("search_content", json!({"pattern": pattern}))
}
