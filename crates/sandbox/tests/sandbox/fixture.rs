//! A scratch home with a project and a state directory in it, laid out as for a real job.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use reasonix_sandbox::{Command, Exit, Output, Policy, Sandbox};

pub(super) const KEY: &str = "sk-0123456789abcdef";
const PATIENCE: Duration = Duration::from_secs(300);

pub(super) struct Fixture {
    pub(super) root: PathBuf,
    pub(super) home: PathBuf,
    pub(super) project: PathBuf,
    pub(super) state: PathBuf,
    pub(super) policy: Policy,
}

impl Fixture {
    pub(super) fn new(root: PathBuf) -> Self {
        let home = root.join("home");
        let (project, state) =
            (home.join("my project"), home.join(".local/state/reasonix-mcp-server"));
        fs::create_dir_all(&project).unwrap();
        let policy = Policy {
            project: project.clone(),
            hidden: vec![state.clone(), project.join(".reasonix/config.toml")],
            temp: state.join("jobs/a-job-with-a-long-name/temp"),
            cache: state.join("cache"),
            secrets: vec![KEY.into()],
            ..Policy::default()
        };
        Self { root, home, project, state, policy }
    }

    pub(super) fn sandbox(&self) -> Sandbox {
        Sandbox::new(self.policy.clone()).unwrap()
    }

    pub(super) fn command(&self, script: &str) -> Command {
        let script =
            script.replace("ACT", &format!("'{}' act", env::current_exe().unwrap().display()));
        Command {
            script,
            cwd: self.policy.project.clone(),
            variables: Vec::new(),
            timeout: PATIENCE,
            spill: self.state.join("output"),
        }
    }

    /// Runs `script`, in which `ACT` stands for the test binary as one of its actors.
    pub(super) fn run(&self, script: &str) -> Output {
        self.sandbox().run(&self.command(script), &|| false).unwrap()
    }

    /// Runs `script` as the next command of a session.
    pub(super) fn next(&self, sandbox: &Sandbox, script: &str) -> Output {
        sandbox.run_in_session(&self.command(script), &|| false).unwrap()
    }

    /// The output of a script whose every step must succeed.
    #[track_caller]
    pub(super) fn ok(&self, script: &str) -> String {
        let output = self.run(&format!("set -e; {script}"));
        assert_eq!(output.exit, Exit::Code(0), "{script}\n{}", text(&output));
        text(&output)
    }

    /// The hint for a script that must fail.
    #[track_caller]
    pub(super) fn fails(&self, script: &str) -> String {
        let output = self.run(script);
        assert!(
            matches!(output.exit, Exit::Code(1..=125 | 128 | 255)),
            "{script}: {:?}\n{}",
            output.exit,
            text(&output)
        );
        output.cause.map(|cause| cause.to_string()).unwrap_or_default()
    }

    /// Runs a script in the project with no sandbox.
    #[track_caller]
    pub(super) fn set_up(&self, script: &str) {
        let output = std::process::Command::new("sh")
            .args(["-ec", script])
            .current_dir(&self.project)
            // A commit would leave a process behind, whose lock comes and goes in `.git`.
            .env("GIT_CONFIG_PARAMETERS", "'maintenance.auto=false'")
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
    }

    pub(super) fn commit(&self) {
        self.set_up("git init -q; echo one >file; git add .; git -c user.name=a -c user.email=a@b commit -qm first");
    }
}

pub(super) fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.head[..], &output.tail[..]].concat()).into_owned()
}

pub(super) fn write(path: impl AsRef<Path>, content: &str) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[track_caller]
pub(super) fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

#[track_caller]
pub(super) fn wait_until(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "the condition never held");
        thread::sleep(Duration::from_millis(5));
    }
}

/// How many processes have `directory` as their own, which finds a command's whatever their parent or namespace.
pub(super) fn processes_in(directory: &Path) -> usize {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    processes
        .filter(|entry| fs::read_link(entry.path().join("cwd")).is_ok_and(|cwd| cwd == directory))
        .count()
}
