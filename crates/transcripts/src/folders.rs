//! Where the hosts keep their logs and their plans.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use serde::Deserialize;
use serde_json::Value;

use crate::reader::LogLines;

/// Claude Code's deepest log is `PROJECT/SESSION/subagents/workflows/RUN/agent-ID.jsonl`.
const MAX_DEPTH: usize = 6;
/// Claude Code starts a log with bookkeeping, which doesn't say where the session ran.
const MAX_LINES_BEFORE_HEADER: usize = 200;

/// The hosts' own folders.
#[derive(Clone, Debug)]
pub struct Folders {
    claude: Vec<PathBuf>,
    codex: PathBuf,
}

/// The logs of one session.
#[derive(Debug, Default)]
pub struct HostSession {
    pub id: String,
    /// The directory that it was started in.
    pub cwd: Option<PathBuf>,
    /// Its own log. A subagent's can outlive that.
    pub log: Option<PathBuf>,
    pub subagent_logs: Vec<PathBuf>,
    /// The size of all of them.
    pub bytes: u64,
    modified: Option<SystemTime>,
}

/// The first line that says where a log's session ran, under Codex's names.
#[derive(Default, Deserialize)]
#[serde(default)]
struct SessionHeader {
    cwd: Option<PathBuf>,
    id: Option<String>,
    session_id: Option<String>,
    #[serde(skip)]
    is_sidechain: bool,
    parent_thread_id: Option<String>,
    source: Value,
}

impl Folders {
    /// The folders of the user with this home, unless `CLAUDE_CONFIG_DIR` or `CODEX_HOME` moves them.
    pub fn of(home: &Path) -> Self {
        let named = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let usual = || vec![home.join(".claude"), home.join(".config").join("claude")];
        Self {
            claude: named("CLAUDE_CONFIG_DIR").map_or_else(usual, |folder| vec![folder]),
            codex: named("CODEX_HOME").unwrap_or_else(|| home.join(".codex")),
        }
    }

    /// The real path of a file, if it is one of the plans that a host saves. A symlink in the
    /// plans' folder that leads elsewhere, such as to credentials, doesn't count.
    pub fn plan(&self, path: &Path) -> Option<PathBuf> {
        let real = dunce::canonicalize(path).ok().filter(|real| real.is_file())?;
        let is_in =
            |folder: PathBuf| dunce::canonicalize(folder).is_ok_and(|it| real.starts_with(it));
        let is_plan = self.claude.iter().any(|folder| is_in(folder.join("plans")))
            || real.ends_with("approved-plan.md") && is_in(self.codex.join("attachments"));
        is_plan.then_some(real)
    }

    /// The log of one of Codex's threads.
    pub fn codex_log(&self, thread: &str) -> Option<PathBuf> {
        let end = format!("-{thread}.jsonl");
        let mut logs = self.codex_roots().into_iter().flat_map(|root| logs_in(root, 0));
        logs.find(|log| log.to_string_lossy().ends_with(&end))
    }

    fn codex_roots(&self) -> [PathBuf; 2] {
        ["sessions", "archived_sessions"].map(|name| self.codex.join(name))
    }

    /// The sessions that were written to since then. The oldest is first, so that a session comes
    /// before the forks that have copies of its requests.
    pub fn sessions(&self, since: SystemTime) -> Vec<HostSession> {
        let claude = self.claude.iter().map(|folder| folder.join("projects"));
        let roots = claude.chain(self.codex_roots());
        let mut own = Vec::new();
        let mut subagents: BTreeMap<String, HostSession> = BTreeMap::new();
        for log in roots.flat_map(|root| logs_in(root, 0)) {
            let Ok(metadata) = log.metadata() else { continue };
            let modified = metadata.modified().ok();
            if modified.is_some_and(|modified| modified < since) {
                continue;
            }
            let (header, bytes) = (SessionHeader::of(&log).unwrap_or_default(), metadata.len());
            match header.parent(&log) {
                Some(id) => {
                    let new =
                        HostSession { id: id.clone(), cwd: header.cwd, ..HostSession::default() };
                    let session = subagents.entry(id).or_insert(new);
                    session.bytes += bytes;
                    session.subagent_logs.push(log);
                }
                None => {
                    let stem = log.file_stem().unwrap_or_default().to_string_lossy();
                    let (id, cwd) = (header.id.unwrap_or_else(|| stem.into()), header.cwd);
                    let log = Some(log);
                    own.push(HostSession {
                        id,
                        cwd,
                        log,
                        subagent_logs: Vec::new(),
                        bytes,
                        modified,
                    });
                }
            }
        }
        own.sort_by_key(|session| session.modified);
        for session in &mut own {
            if let Some(theirs) = subagents.remove(&session.id) {
                session.bytes += theirs.bytes;
                session.subagent_logs = theirs.subagent_logs;
            }
        }
        own.extend(subagents.into_values());
        own
    }
}

impl SessionHeader {
    fn of(log: &Path) -> Option<Self> {
        #[derive(Deserialize)]
        struct Wrapped {
            payload: SessionHeader,
        }
        let mut lines = LogLines::open(log, u64::MAX).ok()?;
        for _ in 0..MAX_LINES_BEFORE_HEADER {
            let line = lines.next()?;
            let of_codex = serde_json::from_slice(line).map(|it: Wrapped| it.payload);
            let header = of_codex.or_else(|_| serde_json::from_slice(line).map(Self::of_claude));
            if let Some(header) = header.ok().filter(|header| header.cwd.is_some()) {
                return Some(header);
            }
        }
        None
    }

    fn of_claude(line: Value) -> Self {
        Self {
            cwd: line["cwd"].as_str().map(PathBuf::from),
            session_id: line["sessionId"].as_str().map(String::from),
            is_sidechain: line["isSidechain"] == true,
            ..Self::default()
        }
    }

    /// The session that started this log's subagent, if it is one's.
    fn parent(&self, log: &Path) -> Option<String> {
        if let Some(folder) = log.ancestors().take(MAX_DEPTH).find(|it| it.ends_with("subagents")) {
            return Some(folder.parent()?.file_name()?.to_string_lossy().into());
        }
        let spawned_by = self.source["subagent"]["thread_spawn"]["parent_thread_id"].as_str();
        let parent = self.parent_thread_id.as_deref().or(spawned_by);
        let root = self.session_id.as_deref().filter(|root| Some(*root) != self.id.as_deref());
        root.filter(|_| self.is_sidechain || parent.is_some()).or(parent).map(String::from)
    }
}

/// Whether a session's log is Claude Code's. Codex names each of its own `rollout-TIME-ID.jsonl`.
pub fn is_claudes(log: &Path) -> bool {
    log.file_name().is_some_and(|name| !name.to_string_lossy().starts_with("rollout-"))
}

/// The log of a subagent of Claude Code, beside its session's.
pub fn subagent_log(session_log: &Path, agent: &str) -> PathBuf {
    session_log.with_extension("").join("subagents").join(format!("agent-{agent}.jsonl"))
}

/// The logs below a folder, by name from the last, which for Codex is from the newest.
fn logs_in(folder: PathBuf, depth: usize) -> Box<dyn Iterator<Item = PathBuf>> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    Box::new(paths.into_iter().rev().flat_map(move |path| match path.extension() {
        Some(extension) if extension == "jsonl" => Box::new([path].into_iter()),
        _ if depth < MAX_DEPTH => logs_in(path, depth + 1),
        _ => Box::new([].into_iter()),
    }))
}
