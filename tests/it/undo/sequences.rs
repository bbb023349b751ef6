//! Seeded random sequences of jobs, undos and applies, among a user's own moves, against an
//! [`Oracle`]. `REASONIX_SEQUENCES` asks for more of them, as a count or a range such as `70..71`.

use std::collections::HashSet;
use std::sync::Mutex;
use std::{env, thread};

use fastrand::Rng;
use reasonix_testkit::{McpClient, MockModel, Reply, Request, Scratch, ToolResult, wait_until};
use serde_json::{Value, json};

use super::oracle::{Oracle, Switches};
use crate::jobs::rig::{Jobs, host_under_trial, kill_worker};
use crate::support::*;

const MOVES: usize = 12;
/// Enough for every move to be a batch of two.
const SWITCHES: usize = 2 * MOVES;

#[test]
fn a_task_that_a_held_resume_of_its_batch_finished_is_not_undone_alone() {
    Sequence::new(1222).play();
}

#[test]
fn a_change_that_the_user_made_before_it_landed_outlasts_its_undo() {
    Sequence::new(1292).play();
}

#[test]
fn random_sequences_keep_to_the_oracle() {
    let asked = env::var("REASONIX_SEQUENCES").unwrap_or("12".into());
    let (first, end) = asked.split_once("..").unwrap_or(("0", &asked));
    let seeds = Mutex::new(first.parse::<u64>().unwrap()..end.parse().unwrap());
    let play = || {
        std::iter::from_fn(|| seeds.lock().unwrap().next())
            .for_each(|seed| Sequence::new(seed).play())
    };
    thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(play))));
}

/// A worker turns on the switch that it was last asked for, in the file that the order names. It
/// hangs after that if the order says so. Of two attempts, the second gives up.
fn worker(request: &Request, taken: &Mutex<HashSet<String>>) -> Reply {
    let messages = request.messages();
    let text = |message: &Value| message["content"].as_str().unwrap_or_default().to_owned();
    let at = messages
        .iter()
        .rposition(|it| it["role"] == "user" && text(it).contains("ORDER "))
        .unwrap();
    let order = text(&messages[at]);
    let words: Vec<_> = order.rsplit("ORDER ").next().unwrap().split_whitespace().collect();
    let has_acted = messages[at..].iter().any(|message| message["role"] == "assistant");
    match (has_acted, &words[..]) {
        (false, [switch, file, ..]) if taken.lock().unwrap().insert((*switch).into()) => {
            edit(file, &format!("switch {switch} off"), &format!("switch {switch} on"))
        }
        (false, [_, _, ..]) => Reply::text("BLOCKED: another attempt has it"),
        (true, [_, _, "hang", ..]) => Reply::silence(),
        _ => done(),
    }
}

struct Job {
    id: String,
    /// The switches in its diff when it ended.
    changes: Switches,
    is_batch: bool,
}

struct Sequence {
    world: World,
    host: McpClient,
    random: Rng,
    oracle: Oracle,
    jobs: Vec<Job>,
    /// All switches are in one file, where the merges are harder. There the user leaves them alone,
    /// since an undo goes by whole files when it asks what the tree lacks.
    is_one_file: bool,
    switches_used: usize,
    /// What has been done, for a failure's message.
    story: Vec<String>,
}

impl Sequence {
    fn new(seed: u64) -> Self {
        let taken = Mutex::default();
        let model = MockModel::with(move |request| worker(request, &taken));
        let world = World::on(Scratch::with_git(), model);
        world.signed_in().user_config("escalation = []\nchecks = []");
        let (host, random) = (host_under_trial(&world), Rng::with_seed(seed));
        let (oracle, jobs, story) = (Oracle::default(), Vec::new(), vec![format!("seed {seed}")]);
        let sequence = Self {
            world,
            host,
            random,
            oracle,
            jobs,
            is_one_file: seed % 2 == 1,
            switches_used: 0,
            story,
        };
        for switch in 0..SWITCHES {
            let (world, file) = (&sequence.world, sequence.file_of(switch));
            let text = if world.exists(&file) { world.read(&file) } else { String::new() };
            world.write(
                &file,
                format!("{text}switch {switch} off\nbelow {switch}\nabove the next of {switch}\n"),
            );
        }
        sequence.world.commit("Start").git(&["branch", "other"]);
        sequence
    }

    fn play(mut self) {
        for _ in 0..MOVES {
            let (tree, mine) = (self.tree(), self.users_lines());
            let expected = match self.random.u8(..if self.jobs.is_empty() { 4 } else { 16 }) {
                0..=3 => self.start(&tree),
                4..=5 => self.resume(&tree),
                6..=9 => self.undo(&tree),
                10..=12 => self.apply(&tree),
                _ => {
                    self.users_move();
                    continue;
                }
            };
            assert_eq!((self.tree(), self.users_lines()), (expected, mine), "{:#?}", self.story);
        }
    }

    fn start(&mut self, tree: &Switches) -> Switches {
        let (is_isolated, kind) = (self.random.u8(..3) == 0, self.random.u8(..4));
        let is_cut_short = kind != 2 && self.random.u8(..4) == 0;
        let (first, requests) = (self.switches_used, self.world.model.request_count());
        let mut terms = json!({"isolate": is_isolated});
        if kind == 3 {
            terms["tasks"] =
                json!([{"prompt": self.order(false)}, {"prompt": self.order(is_cut_short)}]);
        } else {
            terms["prompt"] = self.order(is_cut_short).into();
        }
        if kind == 2 {
            (terms["attempts"], terms["verify"]) = (2.into(), "true".into());
        }
        self.story.push(format!("job {}: {terms}", self.jobs.len()));
        let tool = if kind == 3 { "reasonix_start_batch" } else { "reasonix_start_task" };
        let id = self.host.call(tool, terms).job_id().to_owned();
        if is_cut_short {
            self.world.model.wait_for_requests(requests + 2 * (self.switches_used - first));
            wait_until("a task lands", || {
                kind != 3 || self.host.status(&id).text.contains("1 of 2 tasks landed")
            });
            if self.random.bool() {
                kill_worker(&self.world, &id)
            } else {
                drop(self.host.stop(&id))
            }
        }
        let result = self.host.result(&id);
        let asked: Switches =
            (first..self.switches_used - usize::from(kind == 3 && is_cut_short)).collect();
        assert_eq!(self.diff(&id), asked, "{:#?}", self.story);
        assert_eq!(
            result.string("summary").contains("not yet applied"),
            is_isolated,
            "{:#?}",
            self.story
        );
        self.note_end(&result, tree)
    }

    fn resume(&mut self, tree: &Switches) -> Switches {
        let index = self.random.usize(..self.jobs.len());
        let (id, is_batch) = (self.jobs[index].id.clone(), self.jobs[index].is_batch);
        let earlier = self.diff(&id);
        let mut least = self.oracle.inherited(&earlier, tree);
        least.extend((!is_batch).then_some(self.switches_used));
        let instruction = if is_batch { "ORDER nothing".into() } else { self.order(false) };
        self.story.push(format!("job {}: resume {index}: {instruction}", self.jobs.len()));

        let result = self.host.resume(&id, json!({"instruction": instruction}));

        let changes = self.diff(result.job_id());
        assert!(least.is_subset(&changes), "{least:?} in {changes:?}: {:#?}", self.story);
        assert!(
            is_batch || changes.is_subset(&(&least | &earlier)),
            "{changes:?}: {:#?}",
            self.story
        );
        assert!(changes.iter().all(|it| self.oracle.undone_by(*it).is_none()), "{:#?}", self.story);
        self.note_end(&result, tree)
    }

    /// Takes in a job and its members, and returns the tree that its result tells of.
    fn note_end(&mut self, result: &ToolResult, tree: &Switches) -> Switches {
        let lines =
            ["tasks", "attempts"].into_iter().filter_map(|list| result[list].as_array()).flatten();
        let mut ids: Vec<String> = vec![result.job_id().into()];
        ids.extend(lines.filter_map(|line| line["job_id"].as_str()).map(String::from));
        let summary = result.string("summary");
        // A resumed batch may hold some tasks beside others that were applied.
        let holds_tasks = result["tasks"].is_array() && summary.contains("only a part");
        let mut is_in_project = !summary.contains("not yet applied") && !holds_tasks;
        let mut tree = tree.clone();
        for id in ids {
            let changes = self.diff(&id);
            tree = self.oracle.ended(&changes, std::mem::take(&mut is_in_project), &tree);
            self.story.push(format!("  job {} has {changes:?}", self.jobs.len()));
            let is_batch = id == result.job_id() && result["tasks"].is_array();
            self.jobs.push(Job { id, changes, is_batch });
        }
        tree
    }

    fn undo(&mut self, tree: &Switches) -> Switches {
        let index = self.random.usize(..self.jobs.len());
        let mut changes = self.changes_now(index);
        let Some(reply) = self.ask("undo", index) else { return tree.clone() };
        if self.jobs[index].is_batch {
            // It also discards the tasks that it left out.
            let result = self.host.result(reply.job_id());
            for task in
                result["tasks"].as_array().unwrap().iter().filter_map(|it| it["job_id"].as_str())
            {
                changes.extend(self.diff(task));
            }
        }
        self.oracle.undo(index, &changes, tree)
    }

    fn apply(&mut self, tree: &Switches) -> Switches {
        let index = self.random.usize(..self.jobs.len());
        let changes = self.changes_now(index);
        if self.ask("apply", index).is_some() {
            self.oracle.apply(&changes, tree)
        } else {
            tree.clone()
        }
    }

    /// A job's diff never changes. A batch's loses a task that is undone by its own id, and no other.
    fn changes_now(&mut self, index: usize) -> Switches {
        let now = self.diff(&self.jobs[index].id.clone());
        let job = &self.jobs[index];
        let is_undone_alone =
            |it: &usize| self.oracle.undone_by(*it).is_some_and(|by| !self.jobs[by].is_batch);
        for switch in &job.changes {
            assert_eq!(
                now.contains(switch),
                !(job.is_batch && is_undone_alone(switch)),
                "{switch} of job {index}: {:#?}",
                self.story
            );
        }
        assert!(job.is_batch || now == job.changes, "{:#?}", self.story);
        now
    }

    /// `None` if it is refused, as a member is while its leader is held.
    fn ask(&mut self, action: &str, index: usize) -> Option<ToolResult> {
        let before = self.tree();
        let reply = self.host.changes(&self.jobs[index].id, action);
        self.story.push(format!("{action} job {index}: {}", reply.text));
        if reply.is_error && reply.text.contains("Apply or undo that first") {
            return None;
        }
        let written: HashSet<_> =
            (&before ^ &self.tree()).iter().map(|it| json!(self.file_of(*it))).collect();
        assert_eq!(
            reply["status"],
            if action == "undo" { "undone" } else { "applied" },
            "{:#?}",
            self.story
        );
        assert_eq!(
            reply["files"].as_array().unwrap().iter().cloned().collect::<HashSet<_>>(),
            written,
            "{:#?}",
            self.story
        );
        Some(reply)
    }

    fn users_move(&mut self) {
        let switch = self.random.choice(self.oracle.known()).unwrap_or(0);
        let file = self.file_of(switch);
        let replace = |script: String| format!("sed -i.bak '{script}' {file}; rm {file}.bak");
        let script = match self.random.u8(..if self.is_one_file { 3 } else { 9 }) {
            0 | 1 => replace(format!("s/^below {switch}\\(!*\\)$/below {switch}\\1!/")),
            2 => "git commit -qam Mine".into(),
            3 => "git stash -q".into(),
            4 => "git diff --quiet && git stash pop -q || git reset -q --merge".into(),
            5 | 6 => {
                "git commit -qam Mine; git switch -q - 2>/dev/null || git switch -q other".into()
            }
            7 => replace("s/ off$/ on/".into()),
            _ => replace("s/ on$/ off/".into()),
        };
        Ran::of(self.world.command("sh").args(["-c", &script]));
        self.story.push(format!("user: {script} -> {:?}", self.tree()));
    }

    fn order(&mut self, hangs: bool) -> String {
        self.switches_used += 1;
        let switch = self.switches_used - 1;
        format!("ORDER {switch} {} {}", self.file_of(switch), if hangs { "hang" } else { "end" })
    }

    fn file_of(&self, switch: usize) -> String {
        if self.is_one_file { "switches".into() } else { format!("switch-{switch}") }
    }

    fn text(&self) -> String {
        let files = if self.is_one_file { 1 } else { SWITCHES };
        (0..files).map(|switch| self.world.read(self.file_of(switch))).collect()
    }

    fn tree(&self) -> Switches {
        switches_on(&self.text(), "")
    }

    /// The tree with every switch off, so that a line too many or too few shows too.
    fn users_lines(&self) -> String {
        self.text().replace(" on\n", " off\n")
    }

    fn diff(&mut self, id: &str) -> Switches {
        switches_on(
            self.host
                .call("reasonix_get_result", json!({"job_id": id, "show": "diff"}))
                .string("text"),
            "+",
        )
    }
}

fn switches_on(text: &str, prefix: &str) -> Switches {
    let number = |line: &str| {
        line.strip_prefix(prefix)?.strip_prefix("switch ")?.strip_suffix(" on")?.parse().ok()
    };
    text.lines().filter_map(number).collect()
}
