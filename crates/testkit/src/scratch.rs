//! A throwaway home directory and project, and commands that can see nothing else of the user's.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use tempfile::TempDir;

use crate::MockModel;

/// The API key that [`Scratch::command`] sets.
pub const FAKE_KEY: &str = "sk-scratch-0f1e2d3c4b5a-Zq7X";

/// What programs need to start at all and to find their toolchain, and the switches that run every
/// test as on a machine that forbids user namespaces, or that cannot watch writes.
const INHERITED: [&str; 9] = [
    "PATH",
    "RUSTUP_TOOLCHAIN",
    "SYSTEMROOT",
    "COMSPEC",
    "PATHEXT",
    "TEMP",
    "LLVM_PROFILE_FILE",
    "REASONIX_NO_NAMESPACES",
    "REASONIX_NO_WATCH",
];

/// How rustc finds Visual Studio's linker.
const FOR_MSVC: [&str; 6] =
    ["SystemDrive", "ProgramData", "ProgramFiles", "ProgramFiles(x86)", "VCINSTALLDIR", "LIB"];

/// A home directory and a project beside it, both removed on drop.
pub struct Scratch {
    root: PathBuf,
    base_url: Option<String>,
    /// Stands in when no model was given, so that nothing can reach a real provider.
    unexpected_model: OnceLock<MockModel>,
    _directory: TempDir,
}

impl Scratch {
    /// An empty project that is not a repository.
    pub fn without_git() -> Self {
        // Commands may write anywhere in a Mac's usual temp folders, so no test of what they cannot
        // write would mean anything there.
        let parent = if cfg!(target_os = "macos") { "/var/tmp".into() } else { env::temp_dir() };
        let directory =
            tempfile::Builder::new().prefix("reasonix-test-").tempdir_in(parent).unwrap();
        let root = dunce::canonicalize(directory.path()).unwrap();
        let scratch =
            Self { root, base_url: None, unexpected_model: OnceLock::new(), _directory: directory };
        fs::create_dir(scratch.home()).unwrap();
        fs::create_dir(scratch.project()).unwrap();
        if cfg!(windows) {
            scratch.user_config("");
        }
        scratch
    }

    /// An empty repository on the branch `main`, with no commits.
    pub fn with_git() -> Self {
        let scratch = Self::without_git();
        scratch.git(&["init", "--quiet", "--initial-branch=main"]);
        scratch
    }

    /// Points commands at this model. Without one, any request for a completion fails the test.
    pub fn using(mut self, model: &MockModel) -> Self {
        self.base_url = Some(model.url());
        self
    }

    /// The directory that holds the home and the project: a place for what is outside both.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The home directory that commands see.
    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// The project's directory.
    pub fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    /// A path in the project. Here and below, an absolute path stands for itself.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.project().join(path)
    }

    /// Writes a file, and the folders above it.
    #[track_caller]
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap_or_else(|e| panic!("can't write {}: {e}", path.display()));
        self
    }

    /// A file's text.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8(self.read_bytes(path)).unwrap()
    }

    /// A file's bytes.
    #[track_caller]
    pub fn read_bytes(&self, path: impl AsRef<Path>) -> Vec<u8> {
        let path = self.path(path);
        fs::read(&path).unwrap_or_else(|error| panic!("can't read {}: {error}", path.display()))
    }

    /// Whether anything is at this path, be it a dangling link.
    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Writes the user's config. `settings` goes under a `[reasonix]` heading. On Windows the user
    /// has agreed to run without a sandbox, unless `settings` speaks of that.
    pub fn user_config(&self, settings: &str) -> &Self {
        let has_agreed = cfg!(windows) && !settings.contains("sandbox");
        let settings = &[if has_agreed { "sandbox = \"off\"\n" } else { "" }, settings].concat();
        self.write_config(self.home().join(".config/reasonix-mcp-server/config.toml"), settings)
    }

    /// Writes the project's config. `settings` goes under a `[reasonix]` heading.
    pub fn project_config(&self, settings: &str) -> &Self {
        self.write_config(self.path(".reasonix/config.toml"), settings)
    }

    /// Commits everything in the project.
    #[track_caller]
    pub fn commit(&self, message: &str) -> &Self {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        self
    }

    /// Runs git in the project and returns what it printed. It must succeed.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = self.isolated("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        let output = git.args(arguments).output().expect("git is on the PATH");
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "git {arguments:?} failed: {complaint}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// A command that runs in the project with the scratch home, the mock model and [`FAKE_KEY`].
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let base_url = self
            .base_url
            .clone()
            .unwrap_or_else(|| self.unexpected_model.get_or_init(|| MockModel::scripted([])).url());
        let mut command = self.isolated(program);
        command.env("DEEPSEEK_BASE_URL", base_url).env("DEEPSEEK_API_KEY", FAKE_KEY);
        command
    }

    fn write_config(&self, path: PathBuf, settings: &str) -> &Self {
        self.write(path, format!("[reasonix]\n{settings}\n"))
    }

    fn isolated(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.project()).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            let usual = || env::home_dir().map(|home| home.join(folder).into_os_string());
            command.envs(env::var_os(name).or_else(usual).map(|path| (name, path)));
        }
        command.env("HOME", self.home()).env("GIT_CONFIG_NOSYSTEM", "1");
        // A commit would leave a process behind, whose lock comes and goes in `.git`.
        command.env("GIT_CONFIG_PARAMETERS", "'maintenance.auto=false'");
        if cfg!(windows) {
            command.env("USERPROFILE", self.home()).env("PATH", path_with_sh());
            command.envs(FOR_MSVC.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        }
        command
    }
}

/// Git for Windows has `sh` too, but puts only its `cmd` folder on `PATH`.
fn path_with_sh() -> OsString {
    let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let with_git = path.iter().filter(|dir| dir.join("git.exe").exists());
    let beside: Vec<_> = with_git.map(|dir| dir.with_file_name("bin")).collect();
    env::join_paths([path, beside].concat()).unwrap()
}
